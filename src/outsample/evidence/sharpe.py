"""How far a Sharpe ratio can be trusted, after Bailey and López de Prado.

Every ratio here is for one period, never annualised.
"""

from dataclasses import dataclass
from math import e, sqrt
from statistics import NormalDist
from typing import Self

import numpy as np

from outsample.core.arrays import Floats

CONFIDENCE = 0.95
NORMAL = NormalDist()


@dataclass(frozen=True)
class Sharpe:
    """A Sharpe ratio, and what its error depends on."""

    ratio: float
    periods: int
    skewness: float = 0.0
    kurtosis: float = 3.0
    """Raw, not excess: 3 for normal returns."""

    @classmethod
    def of(cls, returns: Floats) -> Self | None:
        """None where the returns never vary."""
        if len(returns) < 2 or (spread := returns.std(ddof=1)) < 1e-12:
            return None
        scores = (returns - returns.mean()) / returns.std()
        skewness, kurtosis = float(scores**2 @ scores), float(scores**2 @ scores**2)
        periods = len(returns)
        return cls(float(returns.mean() / spread), periods, skewness / periods, kurtosis / periods)

    def probability_above(self, benchmark: float = 0.0) -> float:
        """The probabilistic Sharpe ratio; against `luckiest`, the deflated one."""
        return NORMAL.cdf((self.ratio - benchmark) * sqrt((self.periods - 1) / self._variance))

    def periods_needed(self, benchmark: float = 0.0) -> float | None:
        """The minimum track record, or None where no length of record would do."""
        if self.ratio <= benchmark:
            return None
        return 1 + self._variance * (NORMAL.inv_cdf(CONFIDENCE) / (self.ratio - benchmark)) ** 2

    @property
    def _variance(self) -> float:
        variance = 1 - self.skewness * self.ratio + (self.kurtosis - 1) / 4 * self.ratio**2
        return max(variance, 1e-12)  # Returns of only two values can bring it to zero.


def luckiest(trials: int, variance: float) -> float:
    """The expected best ratio of `trials` worthless ones, whose ratios have this variance."""
    if trials < 2:
        return 0.0
    lower, upper = NORMAL.inv_cdf(1 - 1 / trials), NORMAL.inv_cdf(1 - 1 / (trials * e))
    return sqrt(variance) * ((1 - np.euler_gamma) * lower + np.euler_gamma * upper)


def interval(returns: Floats) -> tuple[float, float]:
    """The range that holds `CONFIDENCE` of the ratios of stationary-bootstrap resamples."""
    from outsample.evidence.bootstrap import resampled_sums

    periods = len(returns)
    sums = resampled_sums(np.column_stack([returns, returns**2]), periods ** (1 / 3))
    ratios = ratios_from_sums(sums[:, 0], sums[:, 1], periods)
    low, high = np.quantile(ratios, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def ratios_from_sums(sums: Floats, squares: Floats, periods: Floats | int) -> Floats:
    """Many ratios at once, from sums of returns and of their squares. A constant scores zero."""
    scatter = squares - sums**2 / periods
    variance = np.where(scatter > 1e-10 * squares, scatter, np.inf) / (periods - 1)
    return np.asarray(sums / periods / np.sqrt(variance))
