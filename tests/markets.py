"""Small markets for tests."""

from datetime import UTC, datetime, timedelta

import polars as pl

from outsample.data import Simulated


def simulated(periods=600, **options):
    return Simulated(periods=periods, **options).bars()


def of_closes(closes, symbol="A", **columns):
    """Daily bars that open at the previous close."""
    start = datetime(2024, 1, 1, tzinfo=UTC)
    days = [start + timedelta(days=day) for day in range(len(closes) + 1)]
    closes = [float(close) for close in closes]
    opens = [float(price) for price in columns.pop("open", closes[:1] + closes[:-1])]
    return pl.DataFrame(
        {
            "symbol": symbol,
            "time": days[:-1],
            "end": days[1:],
            "open": opens,
            "high": list(map(max, opens, closes)),
            "low": list(map(min, opens, closes)),
            "close": closes,
            "volume": 1.0,
            **columns,
        }
    )
