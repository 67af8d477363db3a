"""The rule that trades against a long run in the forecast."""

from typing import ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import PositiveInt

from outsample.core.arrays import Floats
from outsample.core.bars import floats, symbol_edges
from outsample.core.forecast import Forecast, ForecastKind
from outsample.core.prices import as_price
from outsample.trading.orders import Orders
from outsample.trading.rules import BaseRule


class Streak(BaseRule):
    """Buy after the forecast has fallen many times in a row, and sell after it has risen."""

    accepts: ClassVar[tuple[ForecastKind, ...]] = ("value", "probability", "position")

    kind: Literal["streak"] = "streak"
    falls: PositiveInt = 6
    """Go long after this many falls in a row, and leave at the first rise."""
    rises: PositiveInt = 5
    """Go short after this many rises in a row, and leave at the first fall."""

    def _decide(self, bars: pl.DataFrame, forecast: Forecast, round_trip: float) -> Orders:
        from outsample.trading.loops import fade_streaks

        point = np.asarray(forecast.point, dtype=np.float64)
        changes = (
            _price_changes(point, floats(bars["close"]))
            if forecast.of_price
            else np.diff(point, prepend=np.nan)
        )
        changes[symbol_edges(bars)[:-1]] = np.nan
        falls, rises = (min(count, len(bars)) for count in (self.falls, self.rises))
        return Orders(*fade_streaks(np.sign(changes), falls, rises))


def _price_changes(point: Floats, close: Floats) -> Floats:
    """A price comes back from a change, which may be single precision, with rounding error."""
    price = as_price(point, close)
    error = np.abs(close) * (4 * np.finfo(np.float64).eps + np.abs(point) * np.finfo("f4").eps)
    changes = np.diff(price, prepend=np.nan)
    return np.where(np.abs(changes) <= error + np.roll(error, 1), 0.0, changes)
