"""Parquet, Feather and frames can hold kinds of value that no text file can."""

from collections.abc import Mapping
from datetime import date

import polars as pl
import polars.selectors as cs

from outsample.core.bars import DAY
from outsample.data.origin import Origin

_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
_TICKS_A_DAY = {"ms": DAY // 1000, "us": DAY}  # Nanoseconds cannot leave the calendar.


def unfit_columns(table: pl.DataFrame, found: Mapping[str, str]) -> list[pl.Series]:
    """Lists and the like may ride along, but cannot be a time, a symbol or a price."""
    clock = found["time"] if "date" in found else None  # It may be the time since midnight.
    return [
        column
        for column in table
        if column.name in found.values()
        if column.dtype.is_nested()
        or column.dtype in (pl.Binary, pl.Object)
        or (column.dtype == pl.Duration and not (column.name == clock and column.count()))
    ]


def refuse_unfit(table: pl.DataFrame, found: Mapping[str, str], origin: Origin) -> None:
    for column in unfit_columns(table, found):
        raise origin.refusal(
            f"column '{column.name}' holds {column.dtype}. Give it numbers, times or text."
        )


def on_the_calendar(table: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """`table`, if its dates lie in the years 1 to 9999. Polars cannot even print some others."""
    for column in table.select(cs.date() | cs.datetime(["ms", "us"])):
        stored = column.to_physical()
        per_day = (
            _TICKS_A_DAY[column.dtype.time_unit] if isinstance(column.dtype, pl.Datetime) else 1
        )
        origin.refuse_cells(
            ~stored.is_between(_FIRST_DAY * per_day, (_LAST_DAY + 1) * per_day - 1),
            stored,
            f"is outside the years 1 to 9999 as a {column.dtype}. Check the column's unit.",
        )
    return table
