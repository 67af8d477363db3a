"""Bars and other tables go to files, whole or not at all."""

import re
import sys
from collections.abc import Callable
from io import TextIOWrapper
from pathlib import Path

import polars as pl
import polars.selectors as cs

from outsample.core.cache import atomic
from outsample.core.errors import InputError

# Spreadsheets run a cell that starts like this, unless an apostrophe comes first.
_FORMULA = r"('*[=+\-@\t\r])"


def write_bars(bars: pl.DataFrame, target: str | Path) -> None:
    """Write to a `.parquet` or `.csv` file, or as CSV to standard output for `-`."""
    suffix = Path(target).suffix.lower()
    if suffix == ".parquet":
        _write_whole(Path(target), bars.write_parquet)
    elif suffix == ".csv" or str(target) == "-":
        write_csv(bars, target)
    else:
        raise InputError(f"{target}: unknown format. End the name in .parquet or .csv, or give -.")


def write_csv(frame: pl.DataFrame, target: str | Path) -> None:
    """CSV with ISO times in UTC, unrounded numbers, and text that spreadsheets keep as text."""
    times = cs.datetime().dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    frame = frame.with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    frame = frame.with_columns(cs.string().str.replace(f"^{_FORMULA}", "'$1"), times)
    frame.columns = [re.sub(f"^{_FORMULA}", r"'\1", name) for name in frame.columns]
    if str(target) == "-":
        if isinstance(sys.stdout, TextIOWrapper):  # As in a file, whatever the locale.
            sys.stdout.reconfigure(encoding="utf-8")
        for number, rows in enumerate(frame.iter_slices(100_000) if frame.height else [frame]):
            sys.stdout.write(rows.write_csv(include_header=number == 0))
    else:
        _write_whole(Path(target), frame.write_csv)


def unguarded(header: str) -> str:
    """Take off the apostrophe that `write_csv` puts on a header."""
    return re.sub(f"^'{_FORMULA}", r"\1", header)


def unguard(table: pl.DataFrame) -> pl.DataFrame:
    """Take off the apostrophes that `write_csv` puts on cells."""
    guarded = [c for c in table if c.dtype == pl.String and c.str.starts_with("'").any()]
    return table.with_columns(column.str.replace(f"^'{_FORMULA}", "$1") for column in guarded)


def _write_whole(target: Path, write: Callable[[Path], object]) -> None:
    try:
        with atomic(target) as draft:
            write(draft)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{target}: cannot be written ({error}). Choose another path or format."
        ) from error
