"""Bars: a long Polars table, sorted by symbol and then time.

A bar covers `[time, end)` and is known at `end`. Both are `TIME`. `symbol` is text, and prices and
volume are float64 and never null.
"""

from collections.abc import Iterator
from typing import SupportsInt

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints

TIME = pl.Datetime("us", "UTC")
DAY = 86_400_000_000  # in ticks of TIME
PRICES = ("open", "high", "low", "close")
COLUMNS = ("symbol", "time", "end", *PRICES, "volume")
# An optional column: the symbol's weight in the basket, the same in all its bars.
BASKET_WEIGHT = "basket_weight"
# An optional column: when the bar's session closes by the calendar, whichever bars the data has.
SESSION_CLOSE = "session_closes_at"
# The price that an order gets at a bar's open. Real files have opens outside the range.
OPENING_FILL = pl.col("open").clip("low", "high")
# Whether one symbol's bars so far are a series of closes, with no move within any bar.
ONLY_CLOSES = (pl.col("high") == pl.col("low")).cum_min()


def symbol_edges(bars: pl.DataFrame) -> Ints:
    """Symbol `i` holds the rows from `edges[i]` up to `edges[i + 1]`."""
    symbols = bars["symbol"]
    if len(symbols) and symbols[0] == symbols[-1] and symbols.eq_missing(symbols[0]).all():
        return np.array([0, len(symbols)])  # several times faster than counting runs
    lengths = symbols.rle().struct.field("len").to_numpy()
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def each_symbol(bars: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each symbol's bars in turn, without copying."""
    edges = symbol_edges(bars)
    for first, length in zip(edges[:-1], np.diff(edges), strict=True):
        yield bars.slice(int(first), int(length))


def describe_row(bars: pl.DataFrame, row: SupportsInt) -> str:
    """Where a bar is, for a message."""
    symbol, time = bars.select("symbol", "time").row(int(row))
    return f"{symbol} at {time:%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def given_weights(bars: pl.DataFrame) -> Floats:
    """Each symbol's weight as given, in the bars' order, or 1 for each."""
    firsts = symbol_edges(bars)[:-1]
    weighted = BASKET_WEIGHT in bars.columns
    return floats(bars[BASKET_WEIGHT].gather(firsts)) if weighted else np.ones(len(firsts))


def basket_weights(bars: pl.DataFrame) -> dict[str, float]:
    """Each symbol's share of the basket, in the bars' order. Without weights, all are equal."""
    firsts, weights = symbol_edges(bars)[:-1], given_weights(bars)
    shares = (weights / weights.sum()).tolist()
    return dict(zip(bars["symbol"].gather(firsts), shares, strict=True))


def ticks(times: pl.Series) -> Ints:
    """Microseconds since 1970, as loops and splits take them."""
    return (times.to_physical() if times.dtype == TIME else times.dt.epoch("us")).to_numpy()


def as_times(name: str, values: Ints) -> pl.Series:
    """The inverse of `ticks`."""
    return pl.Series(name, values, dtype=pl.Int64).cast(TIME)


def floats(column: pl.Series) -> Floats:
    """A column as float64, with NaN for null."""
    return column.cast(pl.Float64).to_numpy()


def change(old: pl.Expr, new: pl.Expr) -> pl.Expr:
    """The return from `old` to `new`: right for negative prices, and null from zero."""
    return pl.when(old != 0).then((new - old) / old.abs())
