"""The times of trades, which are read a chunk at a time and often repeat."""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, TIME, ticks
from outsample.core.durations import MINUTE
from outsample.data.origin import Origin
from outsample.data.times import read_stamps, refuse_skipped, with_clock

_BITMEX = r"\d{4}-\d\d-\d\dD"
_DAY_AND_MONTH = r"^\s*(\d{1,2})[-/](\d{1,2})[-/]\d\d"  # With dots, the day always comes first.
_LEAST_JUMP = MINUTE // 2  # Feeds are often out of order by less.


def stamp_cells(table: pl.DataFrame, found: Mapping[str, str]) -> pl.Series:
    """The time column, joined to the date column if it holds only times of day."""
    cells = table[found["time"]]
    joined = with_clock(table[found["date"]], cells) if "date" in found else None
    return cells if joined is None else joined.alias(cells.name)


def is_bitmex(cells: pl.Series) -> bool:
    return re.match(_BITMEX, str(cells.first(ignore_nulls=True))) is not None


def trade_times(cells: pl.Series, dayfirst: bool | None, origin: Origin) -> pl.Series:
    """In UTC if the cells say which instant they mean, and otherwise naive."""
    if not is_bitmex(cells):
        return read_stamps(cells, dayfirst, origin).times
    # Polars parses a fraction of fixed width seven times as fast as one of any width.
    times = cells.str.to_datetime(
        "%Y-%m-%dD%H:%M:%S.%9f", time_unit="us", strict=False, cache=False
    )
    if times.null_count() > cells.null_count():
        times = read_stamps(cells, dayfirst, origin).times
    return times.cast(TIME)


def day_comes_first(columns: Iterable[pl.Series], origin: Origin) -> bool | None:
    """One answer for every chunk, since a chunk alone seldom holds a day past the 12th."""
    doubtful = None
    for cells in columns:
        parts = cells.cast(pl.String).str.extract_groups(_DAY_AND_MONTH).struct.unnest()
        first, second = parts.cast(pl.Int8)
        if (first > 12).any() or (second > 12).any():
            return (first > 12).any()
        doubtful = doubtful or cells.filter(first != second).first()
    if doubtful:
        raise origin.refusal(
            f"'{doubtful!s}' could be day or month first. Set `dayfirst` to true or false."
        )
    return None


def year_comes_last(cells: pl.Series) -> bool:
    return cells.cast(pl.String).str.contains(_DAY_AND_MONTH).any()


def from_zone(wall: pl.Series, timezone: str, cells: pl.Series, origin: Origin) -> pl.Series:
    """Local times in UTC, but null in the hour that is written twice when clocks go back."""
    zoned = wall.dt.replace_time_zone(timezone, ambiguous="null", non_existent="null")
    if zoned.null_count() > wall.null_count():
        refuse_skipped(wall, timezone, cells, origin)
    return zoned.dt.convert_time_zone("UTC")


def from_repeated_hour(written: Ints, timezone: str, newest_first: bool) -> Ints:
    """One symbol's times in repeated hours, in UTC. They jump where the clocks went back."""
    wall = pl.col("wall")
    step = wall.diff() * (-1 if newest_first else 1)
    jumped = (step < -_LEAST_JUMP).fill_null(False).cum_max().over(wall // DAY)
    which = pl.when(jumped != newest_first).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    zoned = wall.cast(pl.Datetime("us")).dt.replace_time_zone(timezone, ambiguous=which)
    return ticks(pl.DataFrame({"wall": written.copy()}).select(zoned).to_series())
