"""Labels that set a close against those before it, read some bars ahead."""

from abc import abstractmethod
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.bars import floats
from outsample.core.errors import InputError
from outsample.labels.base import LONGEST, Length, SignLabel


class _Trailing(SignLabel):
    period: Length = 10
    """How many bars the comparison looks back."""
    ahead: int | None = Field(None, ge=0, le=LONGEST)
    """Read it this many bars on. By default `period`, so that none of the move is past."""

    @property
    def horizon(self) -> int:
        return self.period if self.ahead is None else self.ahead

    def check_forecastable(self) -> None:
        if self.ahead == 0:
            raise InputError(
                f"label '{self.kind}' with ahead 0 describes the past: it is already known at its "
                f"own row, so there is nothing to forecast. Set label.ahead to {self.period}, "
                "its period, or leave it out."
            )

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        signs = floats(self._lead(bars["close"]).sign().shift(-self.horizon))
        return self._table(bars, signs, np.arange(bars.height) + self.horizon)

    @abstractmethod
    def _lead(self, close: pl.Series) -> pl.Series:
        """How far each close is above what it is set against."""


class Momentum(_Trailing):
    """Whether the close is above or below the close `period` bars before it."""

    kind: Literal["momentum"] = "momentum"

    def _lead(self, close: pl.Series) -> pl.Series:
        return close.diff(self.period)


class MovingAverage(_Trailing):
    """Whether the close is above or below the mean of the last `period` closes."""

    kind: Literal["moving_average"] = "moving_average"
    period: int = Field(10, ge=2, le=LONGEST)
    """How many closes the mean takes."""

    def _lead(self, close: pl.Series) -> pl.Series:
        lead = close - close.rolling_mean(self.period)
        # The mean of equal closes may differ from them in its last digits.
        return lead.set(lead.abs() <= 1e-12 * close.abs(), 0)
