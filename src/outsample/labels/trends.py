"""Labels from the trend that starts at each bar."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from outsample.core.bars import floats
from outsample.labels.base import LONGEST, Length, SignLabel


class TrendScan(SignLabel):
    """The sign of the clearest straight line through the closes from this one on.

    The output also has that line's `t` and `length`.
    """

    kind: Literal["trend_scan"] = "trend_scan"
    min_length: int = Field(5, ge=3, le=LONGEST)
    """The fewest closes in a line."""
    max_length: int = Field(59, ge=3, le=LONGEST)
    """The most. All of them are read, whichever length wins."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(
                f"min_length ({self.min_length}) is above max_length ({self.max_length}). "
                "Lower the one or raise the other."
            )
        return self

    @property
    def horizon(self) -> int:
        return self.max_length - 1

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        from outsample.labels.loops import scan_trends

        t, length = scan_trends(floats(bars["close"]), self.min_length, self.max_length)
        last = np.arange(bars.height) + self.horizon
        return self._table(bars, np.sign(t), last, t=t, length=length)


class LocalExtrema(SignLabel):
    """1 from a low until the next high, and -1 from a high until the next low."""

    kind: Literal["local_extrema"] = "local_extrema"
    wait: Length = 3
    """A leg has ended when this many bars bring no new extreme."""

    @property
    def horizon(self) -> int:
        return self.wait

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        from outsample.labels.loops import follow_legs

        return self._table(bars, *follow_legs(floats(bars["close"]), self.wait))
