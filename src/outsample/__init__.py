"""Market data to an out-of-sample verdict."""
