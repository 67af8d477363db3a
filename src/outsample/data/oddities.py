"""Prices that are kept, but that look like a split or a bad print."""

import polars as pl

from outsample.core.bars import ONLY_CLOSES, each_symbol
from outsample.data.origin import Origin

_OPEN, _HIGH, _LOW, _CLOSE = map(pl.col, ("open", "high", "low", "close"))
_SMALLEST_SPLIT = 0.35  # As a logarithm: three for two, on a day that rose a little.
_WILD = 10  # So many times the usual move or range.
_LEAST_SPIKE = 0.02  # Of the price, so that a tick in a still market is none.


def note_oddities(rows: pl.DataFrame, origin: Origin) -> None:
    """`rows` are sorted and adjusted."""
    gap = (_OPEN / _CLOSE.shift()).log().abs()
    usual = (_CLOSE / _CLOSE.shift()).log().abs().median()
    # A rate near zero doubles all the time.
    is_price = (_LOW.min() > 0) & (~ONLY_CLOSES.all() | (_LOW.min() >= 1))
    jump = is_price & (gap > _SMALLEST_SPLIT) & (gap > _WILD * usual)

    top = pl.max_horizontal(_OPEN, _CLOSE, _HIGH.shift(), _HIGH.shift(-1))
    bottom = pl.min_horizontal(_OPEN, _CLOSE, _LOW.shift(), _LOW.shift(-1))
    beyond = pl.max_horizontal(_HIGH - top, bottom - _LOW)
    spike = (beyond > _WILD / 2 * (top - bottom)) & (beyond > _LEAST_SPIKE * _CLOSE.abs())

    symbols = each_symbol(rows["symbol", "time", "open", "high", "low", "close"])
    flagged = (own.select("time", jump=jump, spike=spike) for own in symbols)
    odd = pl.concat(own.filter(pl.col("jump") | pl.col("spike")) for own in flagged)
    for name, sentence, remedy in (
        ("jump", "far from the close before", "If that is a split, give adjusted prices."),
        ("spike", "with a high or low far outside its neighbours'", "Check for bad prints."),
    ):
        if len(times := odd.filter(name)["time"].sort()):
            first = f"first on {times[0]:%Y-%m-%d}"
            origin.count(len(times), "bar", f"Kept {{}} {sentence}, {first}. {remedy}")
