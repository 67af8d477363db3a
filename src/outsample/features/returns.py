"""Past returns."""

from typing import Literal

import polars as pl
from pydantic import Field, PositiveInt

from outsample.core.bars import change
from outsample.features.base import SymbolFeature


class Returns(SymbolFeature):
    """The return of the close over each of some numbers of bars."""

    kind: Literal["returns"] = "returns"
    lags: tuple[PositiveInt, ...] = Field((1, 5, 20), min_length=1)
    """How many bars back each return starts."""

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        close = pl.col("close")
        return bars.select(
            **{f"return_{lag}": change(close.shift(lag), close) for lag in self.lags}
        )
