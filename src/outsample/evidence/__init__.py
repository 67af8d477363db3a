"""Evidence: forecast scores, significance and the verdict."""
