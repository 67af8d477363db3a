"""What all labels share."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import ONLY_CLOSES, each_symbol, floats
from outsample.core.forecast import ForecastKind
from outsample.core.prices import PricePath
from outsample.core.step import Step
from outsample.data import as_bars

LONGEST = 10_000  # A scan takes time in proportion to the bars that it may read for each row.
Length = Annotated[int, Field(gt=0, le=LONGEST)]
UNKNOWN = -1  # in place of the last row that a label read


class BaseLabel(Step):
    """A label also has a `horizon`: the bars for which a rule holds a position by default.

    One that is `hedged` is net of the basket, and its output has the `beta` to hedge with.
    """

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

    def check_forecastable(self) -> None:
        """Raise `InputError` if the label is already known at its own row."""

    def path(self, bars: pl.DataFrame) -> PricePath:
        """The prices behind the label, for checked bars."""
        return PricePath(floats(bars["close"]))

    def compute(self, bars: Any) -> pl.DataFrame:
        """`symbol, time, end, label, known_at` for each bar; null where the data ends too soon."""
        checked = as_bars(bars)
        return checked.select("symbol", "time", "end").hstack(self._of_bars(checked))

    @abstractmethod
    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        """`label`, and `known_at`: the end of the last bar that it read."""


class SymbolLabel(BaseLabel):
    """A label that reads one symbol at a time."""

    @property
    def hedged(self) -> bool:
        return False

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(map(self._of_symbol, each_symbol(bars)))

    @abstractmethod
    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame: ...


class SignLabel(SymbolLabel):
    """A label of -1 for down, 0 for neither and 1 for up."""

    kind: str
    binary: bool = False
    """Up against the rest: 1 for up, and 0 for anything else."""

    @property
    def classes(self) -> tuple[int, ...]:
        return (0, 1) if self.binary else (-1, 0, 1)

    def _table(self, bars: pl.DataFrame, signs: Floats, last: Ints, **more: Any) -> pl.DataFrame:
        """The output, from the last row that each label read. `more` are further columns."""
        known = (last != UNKNOWN) & (last < bars.height) & ~np.isnan(signs)
        columns = {
            "label": np.maximum(signs, self.classes[0]),
            "known_at": bars["end"].gather(np.where(known, last, 0)),
        }
        return pl.DataFrame(columns | more).select(pl.when(pl.Series(known)).then(pl.all()))


def last_rows_held(bars: pl.DataFrame, horizon: int) -> Ints:
    """For each row, where a holding of `horizon` bars from the next open ends."""
    # A series of closes has no move within a bar: holding starts at the next close. Only the bars
    # so far say that it is one, so that later bars cannot change a label.
    only_closes = bars.select(ONLY_CLOSES.shift(-1, fill_value=False)).to_series()
    return np.asarray(np.arange(bars.height) + min(horizon, bars.height) + only_closes.to_numpy())
