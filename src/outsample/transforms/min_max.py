"""Scaling by the training rows' range."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from outsample.core.arrays import Floats, Ints
from outsample.core.samples import Samples
from outsample.transforms.base import BaseTransform, Change, training_values


class MinMaxScaled(Change):
    kind: Literal["min_max"] = "min_max"
    bounds: dict[str, tuple[float, float]]
    """Each feature's least and greatest training value."""

    @model_validator(mode="after")
    def _all_bounded(self) -> Self:
        if set(self.names) != set(self.bounds):
            raise ValueError("each feature needs its bounds.")
        return self

    def _changed(self, table: Floats, names: Sequence[str], firsts: Ints) -> Floats:
        low, high = np.array([self.bounds[name] for name in names]).T
        return np.asarray((table - low) / np.where(high > low, high - low, np.inf))


class MinMax(BaseTransform):
    """The training rows span 0 to 1, and later values may pass them. A constant becomes zeros."""

    kind: Literal["min_max"] = "min_max"

    def fit(self, train: Samples) -> MinMaxScaled:
        bounds = {name: _bounds(training_values(train, name)) for name in self._chosen(train)}
        return MinMaxScaled(names=tuple(bounds), bounds=bounds)


def _bounds(values: Floats) -> tuple[float, float]:
    return (float(values.min()), float(values.max())) if len(values) else (0, 0)
