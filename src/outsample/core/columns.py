"""Columns that a study names."""

import re

import polars as pl

from outsample.core.errors import InputError, suggest


def looks_ahead(name: str) -> tuple[str, int]:
    """`month_ahead_2` is the month of the bar two on, as known now. Other names are 0 ahead."""
    found = re.fullmatch(r"(.+)_ahead_([0-9]{1,9})", name)
    return (found[1], int(found[2])) if found else (name, 0)


def numeric_column(bars: pl.DataFrame, name: str) -> pl.Series:
    """A column of the data as float64, found in any letter case."""
    matches = [column for column in bars.columns if column.lower() == name.lower()]
    if not matches:
        raise InputError(f"The data has no column '{name}'. {suggest(name, bars.columns)}")
    column = bars[name if name in matches else matches[0]]
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        text = column.cast(pl.String).drop_nulls()
        odd = text.filter(text.cast(pl.Float64, strict=False).is_null()).head(1).to_list()
        example = f", such as '{odd[0]}'" if odd else ""
        raise InputError(f"Column '{name}' holds values that are not numbers{example}. Mend them.")
    return column.cast(pl.Float64).alias(name)
