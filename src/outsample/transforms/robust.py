"""Scaling each value by the window that ends at it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from outsample.core.arrays import Floats, Ints
from outsample.core.samples import Samples
from outsample.transforms.base import Change, TrailingTransform

SHORTEST = 3  # Of two values, each is one MAD from their median.


class RobustScaled(Change):
    kind: Literal["robust"] = "robust"
    window: int = Field(ge=SHORTEST)
    """The bars in each window."""

    @property
    def history(self) -> int:
        return self.window if self.names else 1

    def _changed(self, table: Floats, names: Sequence[str], firsts: Ints) -> Floats:
        from outsample.transforms.windowed import rolling_centre_spread

        median, spread = rolling_centre_spread(table, firsts, self.window)
        offsets = table - median
        return np.divide(offsets, spread, out=offsets, where=spread > 0)


class Robust(TrailingTransform):
    """Each value less the median of its trailing window, over that window's MAD."""

    kind: Literal["robust"] = "robust"
    window: int = Field(64, ge=SHORTEST)
    """The bars in each window, the value's own among them."""

    def fit(self, train: Samples) -> RobustScaled:
        return RobustScaled(names=self._chosen(train), window=self.window)
