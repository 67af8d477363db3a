"""What all labels share."""

from abc import abstractmethod
from typing import Any, ClassVar

import polars as pl

from outsample.core.bars import each_symbol
from outsample.core.forecast import ForecastKind
from outsample.core.step import Step
from outsample.data import as_bars


class BaseLabel(Step):
    forecast_kind: ClassVar[ForecastKind]
    """What a model that learns this label gives."""

    def compute(self, bars: Any) -> pl.DataFrame:
        """`symbol, time, end, label, known_at` for each bar; null where the data ends too soon."""
        checked = as_bars(bars)
        labels = pl.concat(map(self._of_symbol, each_symbol(checked)))
        return checked.select("symbol", "time", "end").hstack(labels)

    @abstractmethod
    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        """`label`, and `known_at`: the end of the last bar that it read."""
