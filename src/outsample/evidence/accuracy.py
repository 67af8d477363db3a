"""Whether one forecast is more accurate than another."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from outsample.core.arrays import Floats


@dataclass(frozen=True)
class Accuracy:
    statistic: float
    p_value: float
    """One-sided: small where the advantage is above zero."""


def diebold_mariano(advantage: Floats, horizon: int) -> Accuracy | None:
    """The test with Harvey's correction. `advantage` is the rival's loss less ours, in time order.

    None where it never varies, or is no longer than the horizon.
    """
    from scipy.special import stdtr

    count = len(advantage)
    if count <= horizon or np.ptp(advantage) == 0:
        return None
    centred = advantage - advantage.mean()
    covariances = [centred[lag:] @ centred[: count - lag] / count for lag in range(horizon)]
    variance = (covariances[0] + 2 * sum(covariances[1:])) / count
    if variance <= 0:  # The estimate can be negative, though not at a horizon of one.
        return diebold_mariano(advantage, 1) if horizon > 1 else None
    correction = (count + 1 - 2 * horizon + horizon * (horizon - 1) / count) / count
    statistic = float(advantage.mean()) * sqrt(correction / variance)
    return Accuracy(statistic, float(stdtr(count - 1, -statistic)))
