"""Rules turn forecasts into orders. None reads a later row."""

from abc import abstractmethod
from collections.abc import Iterable
from itertools import pairwise
from math import isclose
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeFloat, PositiveInt

from outsample.core.arrays import Flags
from outsample.core.bars import symbol_edges
from outsample.core.errors import InputError
from outsample.core.forecast import Forecast, ForecastKind
from outsample.core.step import Step
from outsample.trading.orders import Orders
from outsample.trading.tape import row_for_row


class BaseRule(Step):
    """What all rules share."""

    accepts: ClassVar[tuple[ForecastKind, ...]]

    kind: str

    def refuse_unsuited(self, kind: ForecastKind, levels: Iterable[float]) -> None:
        """Raise if it cannot trade such a forecast, whose quantiles are at these levels."""
        if kind not in self.accepts:
            raise InputError(
                f"rule '{self.kind}' takes a {' or a '.join(self.accepts)}, but the forecast is a "
                f"{kind}. Change the rule or the label."
            )

    def orders(self, bars: Any, forecast: Forecast, round_trip: float) -> Orders:
        """Decide at each bar's end. `round_trip` is the cost of a trade, as a fraction."""
        self.refuse_unsuited(forecast.kind, forecast.quantiles)
        if len(forecast.point) != len(bars):
            raise InputError(
                f"rule '{self.kind}' got {len(forecast.point):,} forecasts for {len(bars):,} "
                "bars. Give one for each bar, with NaN where there is none."
            )
        return self._decide(row_for_row(bars), forecast, round_trip)

    @abstractmethod
    def _decide(self, bars: pl.DataFrame, forecast: Forecast, round_trip: float) -> Orders: ...


class Holding(BaseRule):
    """A rule that enters on a signal, holds for a set time, and then decides afresh."""

    hold: PositiveInt | None = None
    """Bars to hold for, whatever is forecast meanwhile. By default, the forecast's horizon."""
    side: Literal["both", "long", "short"] = "both"
    """The side that may be taken."""

    def _decide(self, bars: pl.DataFrame, forecast: Forecast, round_trip: float) -> Orders:
        from outsample.trading.loops import hold_signals

        rises, falls = self._signals(forecast, round_trip)
        long, short = rises & (self.side != "short"), falls & (self.side != "long")
        hold = min(self.hold or forecast.horizon, len(bars))
        return Orders(*hold_signals(long.astype(np.float64) - short, symbol_edges(bars), hold))

    @abstractmethod
    def _signals(self, forecast: Forecast, round_trip: float) -> tuple[Flags, Flags]:
        """The rows that call for a long, and those that call for a short."""


class Threshold(Holding):
    """Enter when the forecast is strong enough, hold for a set time, then decide afresh."""

    accepts: ClassVar[tuple[ForecastKind, ...]] = ("value", "probability")

    kind: Literal["threshold"] = "threshold"
    above: NonNegativeFloat | None = None
    """The size that a forecast value must exceed. By default, the cost of a round trip."""
    margin: float = Field(default=0.02, ge=0, lt=0.5)
    """How far from 0.5 a probability must be."""

    def refuse_unsuited(self, kind: ForecastKind, levels: Iterable[float]) -> None:
        super().refuse_unsuited(kind, levels)
        if kind == "probability" and self.above is not None:
            raise InputError(
                "rule.above: it applies to forecast values, but this forecast is a probability. "
                "Set rule.margin, the distance from 0.5, instead."
            )

    def _signals(self, forecast: Forecast, round_trip: float) -> tuple[Flags, Flags]:
        above, point = round_trip if self.above is None else self.above, forecast.point
        needed = above if forecast.kind == "value" else self.margin
        return point > forecast.neutral + needed, point < forecast.neutral - needed


class Quantile(Holding):
    """Enter when the forecast quantiles give a rise, or a fall, a good enough chance."""

    accepts: ClassVar[tuple[ForecastKind, ...]] = ("value",)

    kind: Literal["quantile"] = "quantile"
    confidence: float = Field(default=0.6, ge=0.5, lt=1)
    """That chance. At 0.6, a long needs the 0.4 quantile above zero, and a short the 0.6 below."""
    above: NonNegativeFloat | None = 0.0
    """How far past zero the quantile must be. With `null`, the cost of a round trip."""

    def refuse_unsuited(self, kind: ForecastKind, levels: Iterable[float]) -> None:
        super().refuse_unsuited(kind, levels)
        self._levels_among(levels)

    def _levels_among(self, given: Iterable[float]) -> tuple[float, float]:
        """Its two levels as the model writes them, since 1 - 0.7 is not 0.3 in floats."""
        given, needed = tuple(given), (round(1 - self.confidence, 12), self.confidence)
        low, high = (next((own for own in given if isclose(own, n)), None) for n in needed)
        if low is None or high is None:
            raise InputError(
                f"rule 'quantile' at confidence {self.confidence} needs the {needed[0]} and "
                f"{needed[1]} quantiles, but the model gives {', '.join(map(str, given)) or 'none'}"
                f". Use a network, such as 'lstm', with quantiles: {sorted({*given, *needed})}."
            )
        return low, high

    def _signals(self, forecast: Forecast, round_trip: float) -> tuple[Flags, Flags]:
        low, high = (forecast.quantiles[level] for level in self._levels_among(forecast.quantiles))
        needed = round_trip if self.above is None else self.above
        return low > needed, high < -needed


class Position(BaseRule):
    """The forecast is the position, from -1 to 1. A probability p is the position 2p - 1."""

    accepts: ClassVar[tuple[ForecastKind, ...]] = ("position", "probability")

    kind: Literal["position"] = "position"

    def _decide(self, bars: pl.DataFrame, forecast: Forecast, round_trip: float) -> Orders:
        is_probability = forecast.kind == "probability"
        return Orders.following(2 * forecast.point - 1 if is_probability else forecast.point)


class Periodic(BaseRule):
    """At fixed intervals, go long if the forecast is of a rise, and otherwise short."""

    accepts: ClassVar[tuple[ForecastKind, ...]] = ("value", "probability", "position")

    kind: Literal["periodic"] = "periodic"
    every: PositiveInt | None = None
    """Bars between decisions, from a symbol's first forecast. By default, the horizon."""

    def _decide(self, bars: pl.DataFrame, forecast: Forecast, round_trip: float) -> Orders:
        every = min(self.every or forecast.horizon, len(bars))
        known = ~np.isnan(forecast.point)
        side = np.where(known, np.where(forecast.point > forecast.neutral, 1.0, -1.0), 0.0)
        position, entry = np.zeros(len(bars)), np.zeros(len(bars), dtype=np.bool_)
        for first, stop in pairwise(symbol_edges(bars)):
            start = first + known[first:stop].argmax()
            decisions = slice(start, stop, every)
            position[start:stop] = np.repeat(side[decisions], every)[: stop - start]
            entry[decisions] = known[decisions]
        return Orders(position, entry)
