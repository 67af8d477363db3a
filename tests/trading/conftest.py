import numpy as np
import polars as pl
import pytest

from outsample.core.bars import DAY, PRICES, as_times


@pytest.fixture(scope="session")
def make_bars():
    """Bars from rows of (open, high, low, close) or of one flat price. Daily by default."""

    def make(rows, symbol="A", times=None, length=DAY):
        prices = np.array([np.broadcast_to(row, 4) for row in rows], dtype=float)
        times = np.arange(len(rows)) * length if times is None else np.asarray(times)
        return pl.DataFrame(
            {
                "symbol": symbol,
                "time": as_times("time", times),
                "end": as_times("end", times + length),
                **dict(zip(PRICES, prices.T, strict=True)),
                "volume": 1.0,
            }
        )

    return make


@pytest.fixture(scope="session")
def random_prices():
    """Rows of (open, high, low, close) that gap between bars."""

    def make(rng, count, volatility=0.01):
        opens, closes = 100 * np.exp(rng.normal(0, volatility, 2 * count).cumsum()).reshape(-1, 2).T
        above, below = np.exp(rng.exponential(volatility, (2, count)))
        highs, lows = np.maximum(opens, closes) * above, np.minimum(opens, closes) / below
        return np.column_stack([opens, highs, lows, closes])

    return make
