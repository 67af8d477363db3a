"""Columns that came with the data."""

from typing import Literal

import polars as pl
from pydantic import Field, NonNegativeInt

from outsample.core.columns import numeric_column
from outsample.features.base import SymbolFeature


class Columns(SymbolFeature):
    """Columns of the data file, taken on trust to be known at their row's end."""

    kind: Literal["columns"] = "columns"
    names: tuple[str, ...] = Field(min_length=1)
    """The columns to use."""
    delay: NonNegativeInt = 0
    """Use each value this many bars after its row, for data that is published late."""

    @property
    def fewest_columns(self) -> int:
        return len(self.names)

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        columns = {name: numeric_column(bars, name) for name in self.names}
        return pl.DataFrame(columns).shift(self.delay)
