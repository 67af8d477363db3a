"""Naming the symbols of files that name none, and picking some."""

from collections.abc import Sequence

import polars as pl

from outsample.core.errors import suggest
from outsample.data.origin import Origin


def default_names(stems: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Each file is its own symbol, unless one name is wanted and no file has it."""
    if len(wanted) == 1 and wanted[0] not in stems:
        return [wanted[0]] * len(stems)
    return list(stems)


def pick(bars: pl.DataFrame, wanted: Sequence[str], origin: Origin) -> pl.DataFrame:
    if not wanted:
        return bars
    present = bars["symbol"].unique().sort().to_list()
    for symbol in wanted:
        if symbol not in present:
            raise origin.refusal(f"has no symbol '{symbol}'. {suggest(symbol, present)}")
    return bars.filter(pl.col("symbol").is_in(wanted))
