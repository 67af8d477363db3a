"""Past changes in price and volume."""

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
        return _changes(bars, "close", "return", self.lags)


class VolumeChange(SymbolFeature):
    """The relative change in volume over each of some numbers of bars. Null from a volume of 0."""

    kind: Literal["volume_change"] = "volume_change"
    lags: tuple[PositiveInt, ...] = Field((1, 5, 20), min_length=1)
    """How many bars back each change starts."""

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        return _changes(bars, "volume", self.kind, self.lags)


def _changes(bars: pl.DataFrame, column: str, stem: str, lags: tuple[int, ...]) -> pl.DataFrame:
    now = pl.col(column)
    return bars.select(**{f"{stem}_{lag}": change(now.shift(lag), now) for lag in lags})
