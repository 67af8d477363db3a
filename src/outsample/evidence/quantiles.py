"""How sharp and how honest forecast quantiles were. They never decide the verdict."""

from collections.abc import Sequence
from itertools import combinations
from math import isclose
from typing import Any

import numpy as np

from outsample.core.arrays import Floats


def pinball(label: Floats, quantiles: Floats, levels: Sequence[float]) -> Floats:
    """Each level's mean loss. `quantiles` has a column for each."""
    error = label[:, None] - quantiles
    return np.asarray(np.mean(error * (np.array(levels) - (error < 0)), axis=0))


def score_quantiles(
    label: Floats, model: Floats, naive: Floats, levels: Sequence[float]
) -> dict[str, list[dict[str, Any]]]:
    """Each of the ascending `levels`, and each band that leaves out as much above as below."""
    both = {"model": model, "baseline": naive}
    losses = {name: pinball(label, each, levels) for name, each in both.items()}

    def share_within(low: int | None, high: int) -> dict[str, float]:
        floors = {name: -np.inf if low is None else each[:, low] for name, each in both.items()}
        return {
            name: float(np.mean((floors[name] <= label) & (label <= each[:, high])))
            for name, each in both.items()
        }

    return {
        "quantiles": [
            {
                "level": level,
                "pinball": {name: float(loss[place]) for name, loss in losses.items()},
                "coverage": share_within(None, place),
            }
            for place, level in enumerate(levels)
        ],
        "bands": [
            {
                "low": low,
                "high": high,
                "nominal": round(high - low, 12),
                "coverage": share_within(levels.index(low), levels.index(high)),
            }
            for low, high in combinations(levels, 2)
            if isclose(low + high, 1)
        ],
    }
