"""Drawing, crossing and mutating the value of one Optuna parameter."""

from dataclasses import dataclass
from math import exp, log
from typing import Any

from numpy.random import Generator
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

BLEND = 0.25  # How far beyond either parent a child may fall, as a share of their distance.
NUDGE = 0.15  # The deviation of a mutation, as a share of the range.


@dataclass(frozen=True)
class Choice:
    """A gene whose values have no order."""

    of: CategoricalDistribution

    def drawn(self, rng: Generator) -> Any:
        return self.of.choices[rng.integers(len(self.of.choices))]

    def crossed(self, first: Any, second: Any, rng: Generator) -> Any:
        return first if rng.random() < 0.5 else second

    def mutated(self, value: Any, rng: Generator) -> Any:
        count = len(self.of.choices)
        return self.of.choices[
            (int(self.of.to_internal_repr(value)) + rng.integers(1, count)) % count
        ]


@dataclass(frozen=True)
class Number:
    """A gene that is bred as a place from 0 to 1 along its scale."""

    of: IntDistribution | FloatDistribution

    def drawn(self, rng: Generator) -> float:
        return self._at(rng.random())

    def crossed(self, first: float, second: float, rng: Generator) -> float:
        if first == second:  # Exactly, or rounding would make a repeat look new.
            return first
        start, end = self._place(first), self._place(second)
        return self._at(start + rng.uniform(-BLEND, 1 + BLEND) * (end - start))

    def mutated(self, value: float, rng: Generator) -> float:
        nudge = rng.normal(0, NUDGE)
        moved = self._at(self._place(value) + nudge)
        if moved != value or not (step := self.of.step):
            return moved
        # With few values, most nudges round back to where they began.
        rises = value - step / 2 < self.of.low or (nudge > 0 and value + step / 2 < self.of.high)
        return self._allowed(value + step if rises else value - step)

    def _scaled(self, value: float) -> float:
        return log(value) if self.of.log else value

    def _ends(self) -> tuple[float, float]:
        margin = (self.of.step or 0) / 2  # So the end values are as likely as their neighbours.
        return self._scaled(self.of.low - margin), self._scaled(self.of.high + margin)

    def _place(self, value: float) -> float:
        low, high = self._ends()
        return (self._scaled(self._allowed(value)) - low) / (high - low)

    def _at(self, place: float) -> float:
        low, high = self._ends()
        inside = abs((place + 1) % 2 - 1)  # Reflected, so that children do not pile up at an end.
        scaled = low + inside * (high - low)
        return self._allowed(exp(scaled) if self.of.log else scaled)

    def _allowed(self, value: float) -> float:
        if step := self.of.step:
            value = self.of.low + round((value - self.of.low) / step) * step
        return min(max(value, self.of.low), self.of.high)


def gene(distribution: BaseDistribution) -> Choice | Number:
    if isinstance(distribution, CategoricalDistribution):
        return Choice(distribution)
    assert isinstance(distribution, IntDistribution | FloatDistribution)
    return Number(distribution)
