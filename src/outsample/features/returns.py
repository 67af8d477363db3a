"""Past changes in price and volume."""

from typing import Literal

import polars as pl
from pydantic import Field, PositiveInt

from outsample.core.bars import change
from outsample.features.base import SymbolFeature


class _Changes(SymbolFeature):
    kind: str
    lags: tuple[PositiveInt, ...] = Field((1, 5, 20), min_length=1)
    """How many bars back each change starts."""

    @property
    def fewest_columns(self) -> int:
        return len(self.lags)

    def _changes(self, bars: pl.DataFrame, column: str, stem: str) -> pl.DataFrame:
        now = pl.col(column)
        return bars.select(**{f"{stem}_{lag}": change(now.shift(lag), now) for lag in self.lags})


class Returns(_Changes):
    """The return of the close over each of some numbers of bars."""

    kind: Literal["returns"] = "returns"

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        return self._changes(bars, "close", "return")


class VolumeChange(_Changes):
    """The relative change in volume over each of some numbers of bars. Null from a volume of 0."""

    kind: Literal["volume_change"] = "volume_change"

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        return self._changes(bars, "volume", self.kind)
