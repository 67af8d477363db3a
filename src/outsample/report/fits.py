"""Tables that hold rows from many fits: one for each fold, and perhaps each symbol and seed."""

import polars as pl

from outsample.report import formats

MOST_FITS = 30
WORDS = {"fold": "Fold {}", "symbol": "{}", "seed": "seed {}"}


def keys(table: pl.DataFrame) -> list[str]:
    """The columns that tell its fits apart."""
    return [key for key in WORDS if key in table.columns]


def name(columns: list[str]) -> pl.Expr:
    parts = [pl.format(WORDS[key], key) for key in columns]
    return pl.concat_str(parts, separator=", ", ignore_nulls=True)


def latest(table: pl.DataFrame) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """Each fit's rows by name, from the latest fold, and a remark if some are left out."""
    columns = [key for key in keys(table) if key != "seed" or table[key].n_unique() > 1]
    ordered = table.sort("fold", descending=True, maintain_order=True)
    each = ordered.with_columns(fit=name(columns)).partition_by("fit")
    remarks = formats.shown("last", MOST_FITS, len(each), "fits")
    return {own["fit"][0]: own for own in each[:MOST_FITS]}, remarks
