"""Cells become numbers."""

import polars as pl

from outsample.data.origin import Origin

_BLANKS = r"(?i)^(|\.|-|na|#?n/a|nan|nat|none|null)$"


def without_blanks(column: pl.Series) -> pl.Series:
    """Trimmed text, with null for each way of writing that there is no value."""
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text.str.contains(_BLANKS).fill_null(False), None)


def read_numbers(column: pl.Series, origin: Origin) -> pl.Series:
    """A column that must hold finite numbers, or blanks."""
    if not _may_hold_numbers(column):
        raise origin.refusal(f"column '{column.name}' holds {column.dtype}. Give it numbers.")
    numbers, unread = _parse(column)
    origin.refuse_cells(
        unread | numbers.is_infinite(),
        column,
        "is not a finite number. Write it like 1234.5, or leave the cell empty.",
    )
    return numbers


def numbers_if_possible(column: pl.Series) -> pl.Series:
    """The column as numbers if all of it parses, and otherwise as it is."""
    if not _may_hold_numbers(column):
        return column
    numbers, unread = _parse(column)
    return column if unread.any() else numbers


def _may_hold_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean, pl.Null)


def _parse(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The numbers, and which cells held something else."""
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():  # Clean columns skip the slow text pass.
        column = without_blanks(column)
        numbers = column.cast(pl.Float64, strict=False)
    return numbers.fill_nan(None), numbers.is_null() & column.is_not_null()
