"""The outside series that the study's data joins."""

from typing import Literal

import polars as pl
from pydantic import PositiveInt

from outsample.core.bars import change
from outsample.features.base import SymbolFeature


class Outside(SymbolFeature):
    """Every series of `data.series` that was kept, as last published."""

    kind: Literal["outside"] = "outside"
    form: Literal["return", "difference", "level"] = "return"
    """Levels drift out of the range that a model was trained on, so changes are the default."""
    lag: PositiveInt = 1
    """The number of bars over which a return or difference is taken."""

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        series = [pl.col(name) for name in bars.columns if name.startswith("outside_")]
        if self.form == "level":
            return bars.select(series)
        return bars.select(
            (
                change(now.shift(self.lag), now) if self.form == "return" else now.diff(self.lag)
            ).alias(f"{now.meta.output_name()}_{self.form}_{self.lag}")
            for now in series
        )
