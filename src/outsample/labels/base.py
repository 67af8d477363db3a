"""What all labels share."""

from abc import abstractmethod
from typing import Any

import polars as pl

from outsample.core.bars import each_symbol
from outsample.core.forecast import ForecastKind
from outsample.core.step import Step
from outsample.data import as_bars


class BaseLabel(Step):
    """A label also has a `horizon`: the bars for which a rule holds a position by default."""

    @property
    def classes(self) -> tuple[int, ...]:
        """Its values from down to up, or none if it is an amount."""
        return ()

    @property
    def follows(self) -> str | None:
        """For a meta-label, the column of sides. The label is then 1 where following one paid."""
        return None

    @property
    def forecast_kind(self) -> ForecastKind:
        return "probability" if self.classes else "value"

    def compute(self, bars: Any) -> pl.DataFrame:
        """`symbol, time, end, label, known_at` for each bar; null where the data ends too soon."""
        checked = as_bars(bars)
        labels = pl.concat(map(self._of_symbol, each_symbol(checked)))
        return checked.select("symbol", "time", "end").hstack(labels)

    @abstractmethod
    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        """`label`, and `known_at`: the end of the last bar that it read."""
