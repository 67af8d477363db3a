"""Standardising."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outsample.core.arrays import Floats


@dataclass(frozen=True)
class Scaler:
    """Mean 0 and deviation 1. A gap takes the mean, and a constant column becomes zeros."""

    mean: Floats
    factor: Floats

    @classmethod
    def fit(cls, features: Floats) -> Self:
        known = ~np.isnan(features)
        count = np.maximum(known.sum(axis=0), 1)
        mean = features.sum(axis=0, where=known, dtype=np.float64) / count
        deviation = np.sqrt(np.square(features - mean).sum(axis=0, where=known) / count)
        varies = deviation > 1e-12 * np.abs(mean)
        return cls(mean, np.divide(1, deviation, out=np.zeros_like(mean), where=varies))

    @classmethod
    def stored(cls, values: dict[str, Any], features: int) -> Self:
        """From its fields as lists."""
        return cls(*(np.array(values[key], float).reshape(features) for key in ("mean", "factor")))

    def apply(self, features: Floats) -> Floats:
        return np.nan_to_num((features - self.mean) * self.factor, copy=False)
