"""The prices that labels describe, for models that read or continue them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outsample.core.arrays import Floats, Ints


@dataclass(frozen=True)
class PricePath:
    """One value a bar."""

    close: Floats
    price: Floats | None = None
    """What a `price` label forecasts. Other labels have none."""
    steps: int = 1
    """How many bars ahead it is forecast."""

    def at(self, rows: Ints) -> Self:
        price = None if self.price is None else self.price[rows]
        return replace(self, close=self.close[rows], price=price)

    def ahead(self, rows: Ints) -> Floats:
        """For labelled rows, the change from their close to the price at each step."""
        assert self.price is not None
        later = self.price[rows[:, None] + np.arange(1, self.steps + 1)]
        return as_change(later, self.close[rows, None])


def as_change(price: Floats, close: Floats) -> Floats:
    """Right for negative prices, and NaN from zero."""
    return np.asarray((price - close) / np.where(close == 0, np.nan, np.abs(close)))


def as_price(change: Floats, close: Floats) -> Floats:
    return np.asarray(close + change * np.abs(close))
