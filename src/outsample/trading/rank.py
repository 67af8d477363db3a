"""The rule that compares symbols with each other."""

from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from outsample.core.arrays import Floats, Ints, distinct
from outsample.core.bars import symbol_edges, ticks
from outsample.core.forecast import Forecast, ForecastKind
from outsample.trading.orders import Orders
from outsample.trading.rules import BaseRule

CountOrShare = NonNegativeInt | Annotated[float, Field(gt=0, lt=1)]


class Rank(BaseRule):
    """At fixed intervals, buy the symbols with the highest forecasts and sell the lowest."""

    accepts: ClassVar[tuple[ForecastKind, ...]] = ("value", "probability", "position")

    kind: Literal["rank"] = "rank"
    top: CountOrShare = 0.2
    """How many to buy: a count, or below 1 a share of the symbols that have a forecast."""
    bottom: CountOrShare = 0.2
    """How many to sell. Each side gets half of equity, or all of it if the other is 0."""
    every: PositiveInt | None = None
    """Bars between decisions, on the clock of all symbols. By default, the horizon."""

    @model_validator(mode="after")
    def _check_sides(self) -> Self:
        if not (self.top or self.bottom):
            raise ValueError("'top' and 'bottom' are both 0, so nothing is held. Raise one.")
        if max(self.top, self.bottom) < 1 < self.top + self.bottom:
            raise ValueError("the shares 'top' and 'bottom' add up to more than 1. Lower one.")
        return self

    def _decide(self, bars: pl.DataFrame, forecast: Forecast, round_trip: float) -> Orders:
        end, known = ticks(bars["end"]), ~np.isnan(forecast.point)
        position, entry = np.zeros(len(bars)), np.zeros(len(bars), dtype=np.bool_)
        if not known.any():
            return Orders(position, entry, whole=True)
        clock = distinct(end)
        decisions = clock[clock >= end[known].min()][:: self.every or forecast.horizon]
        symbols = [slice(*edges) for edges in pairwise(symbol_edges(bars))]
        for own in symbols:
            latest = decisions[np.searchsorted(decisions, end[own], side="right") - 1]
            entry[own] = known[own] & (end[own] == latest)
        position[entry] = self._shares(end[entry], forecast.point[entry])
        for own in symbols:  # One that was not ranked is flat until the next decision.
            period = np.searchsorted(decisions, end[own], side="right")
            held = np.zeros(len(decisions) + 1)
            held[period[entry[own]]] = position[own][entry[own]]
            position[own] = held[period]
        return Orders(position, entry, whole=True)

    def _shares(self, moment: Ints, point: Floats) -> Floats:
        """Symbols that tie for a place split it, so neither name nor order can matter."""
        rounded = pl.Series(point).round_sig_figs(10)  # Rounding in a model breaks no tie.
        ranks = pl.DataFrame({"moment": moment, "point": rounded}).select(
            lowest=pl.col("point").rank("min").over("moment"),
            highest=pl.col("point").rank("max").over("moment"),
            count=pl.len().over("moment"),
        )
        lowest, highest, count = (column.cast(pl.Int32).to_numpy() for column in ranks)
        tied = highest - lowest + 1

        def side(size: float, ahead: Ints) -> Floats:
            wanted = np.floor(size * count + 1e-9) if size < 1 else np.minimum(float(size), count)
            places = wanted.clip(min=1)
            return np.asarray(bool(size) * ((places - ahead) / tied).clip(0, 1) / places)

        net = side(self.top, count - highest) - side(self.bottom, lowest - 1)
        # Rounding takes the dust off a symbol that is on both sides.
        return (net / (bool(self.top) + bool(self.bottom))).round(12)
