"""The one forecast type: every model gives it, and every rule and score takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from outsample.core.arrays import Floats

# A `value` is in the label's units, a `probability` is that of a rise (0.5 is neutral), and a
# `position` is a strategy's own choice from -1 to 1.
ForecastKind = Literal["value", "probability", "position"]


@dataclass(frozen=True)
class Forecast:
    """One number a row, NaN where there is none, about the next `horizon` bars."""

    kind: ForecastKind
    point: Floats
    horizon: int = 1
    quantiles: Mapping[float, Floats] = field(default_factory=dict)
    """By level, where the model gives them."""
    of_price: bool = False
    """Whether values are changes from the deciding close that stand for a price."""

    @property
    def neutral(self) -> float:
        """The forecast that takes no side."""
        return 0.5 if self.kind == "probability" else 0.0
