"""Bars as plain frames, for notebooks."""

import logging
from os import PathLike
from typing import Any

import polars as pl

from outsample.core.bars import COLUMNS, TIME
from outsample.core.files import expanded
from outsample.data.options import Reading
from outsample.data.reader import read_frame, read_paths
from outsample.data.validation import checked

_LAYOUT = list(zip(COLUMNS, [pl.String, TIME, TIME, *[pl.Float64] * 5], strict=True))


def read_bars(source: Any, **options: Any) -> pl.DataFrame:
    """Checked bars from a path, a list of paths, or a Polars or pandas frame.

    The options are `every`, `symbol`, `start`, `end`, `skip`, `weights`, `timezone`, `calendar`,
    `stamp`, `columns`, `dayfirst`, `decimal` and `inverse`, as in a study's `data`. Notes go to the
    `outsample` logger, at INFO.
    """
    reading = checked(Reading, {key: value for key, value in options.items() if value is not None})
    paths = [source] if isinstance(source, str | PathLike) else source
    if isinstance(paths, list | tuple):
        market = read_paths([expanded(path) for path in paths], reading)
    else:
        market = read_frame(source, reading)
    for note in market.notes:
        logging.getLogger("outsample").info("%s", note)
    return market.bars


def as_bars(frame: Any) -> pl.DataFrame:
    """`frame` itself if it is already in our layout and order, and otherwise `read_bars` of it."""
    if isinstance(frame, pl.DataFrame) and list(frame.schema.items())[: len(COLUMNS)] == _LAYOUT:
        symbol, time = pl.col("symbol"), pl.col("time")
        in_order = (symbol > symbol.shift()) | (symbol == symbol.shift()) & (time > time.shift())
        sound = frame.select(in_order.all(), pl.col(COLUMNS[3:]).is_finite().all())
        if all(sound.row(0)) and not any(frame[name].has_nulls() for name in COLUMNS):
            return frame
    return read_bars(frame)
