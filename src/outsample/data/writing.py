"""Bars and other tables go to files, whole or not at all."""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import polars.selectors as cs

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
    frame = _replace_text(frame, cs.string(), f"^{_FORMULA}", "'$1").with_columns(times)
    if str(target) == "-":
        for number, rows in enumerate(frame.iter_slices(100_000) if frame.height else [frame]):
            sys.stdout.write(rows.write_csv(include_header=number == 0))
    else:
        _write_whole(Path(target), frame.write_csv)


def unguard(table: pl.DataFrame) -> pl.DataFrame:
    """Take off the apostrophes that `write_csv` puts on."""
    guarded = [column.name for column in table if column.str.starts_with("'").any()]
    return _replace_text(table, cs.by_name(guarded), f"^'{_FORMULA}", "$1")


def _replace_text(frame: pl.DataFrame, cells: pl.Expr, pattern: str, value: str) -> pl.DataFrame:
    headers = pl.Series(frame.columns, dtype=pl.String).str.replace(pattern, value)
    replaced = frame.with_columns(cells.str.replace(pattern, value))
    return replaced.rename(dict(zip(frame.columns, headers, strict=True)))


def _write_whole(target: Path, write: Callable[[Path], object]) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
            draft = Path(folder, target.name)
            write(draft)
            draft.replace(target)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{target}: cannot be written ({error}). Choose another path or format."
        ) from error
