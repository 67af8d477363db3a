"""Features from a rolling window."""

from abc import abstractmethod
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.arrays import Floats
from outsample.core.bars import change, floats
from outsample.features.base import SymbolFeature, over_gaps
from outsample.features.columns import Columns

LONGEST = 100_000  # TA-Lib's limit


class Ulcer(SymbolFeature):
    """The ulcer index: the root mean square of the close's fall from its recent high, in %."""

    kind: Literal["ulcer"] = "ulcer"
    period: int = Field(14, ge=2, le=LONGEST)
    """The bars over which the high is taken, and then the mean."""

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        close = pl.col("close")
        falls = bars.select(close, high=close.rolling_max(self.period))
        squares = change(pl.col("high"), close) ** 2
        # A running sum can end a little below zero.
        index = 100 * squares.rolling_mean(self.period).clip(0).sqrt()
        return falls.select(index.alias(f"ulcer_{self.period}"))


class _Window(Columns):
    """As a kind of `Columns`, it is screened for leaks. A window steps over gaps in its column."""

    kind: str  # type: ignore[assignment]
    names: tuple[str, ...] = Field(("close",), min_length=1)
    """The columns to use."""
    period: int = Field(20, ge=2, le=LONGEST)
    """The number of values in the window."""

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(
            {
                f"{self.kind}_{column.name}_{self.period}": over_gaps(self._of, [floats(column)])[0]
                for column in super()._of_symbol(bars)
            }
        )

    @abstractmethod
    def _of(self, values: Floats) -> Floats: ...


class Deviation(_Window):
    """The sample standard deviation of each column's last `period` values."""

    kind: Literal["deviation"] = "deviation"

    def _of(self, values: Floats) -> Floats:
        import talib

        # The factor makes it the sample's deviation and not the population's.
        return np.asarray(talib.STDDEV(values, self.period, (1 - 1 / self.period) ** -0.5))


class Relative(_Window):
    """Each column over the mean of its last `period` values, minus 1. Null where that mean is 0."""

    kind: Literal["relative"] = "relative"

    def _of(self, values: Floats) -> Floats:
        now, mean = pl.col("now"), pl.col("mean")
        frame = pl.DataFrame({"now": values}).with_columns(
            mean=now.rolling_mean(self.period), busy=(now != 0).rolling_sum(self.period) > 0
        )
        # After large values, a running mean of zeros can be rounding error and not quite zero.
        return floats(frame.select(pl.when("busy").then(change(mean, now))).to_series())
