"""Whether a mean return is above zero, allowing for how many were tried."""

import numpy as np

from outsample.core.arrays import Floats

RARE = 2.5  # standard errors: the tail in which trials are told apart


def p_values(returns: Floats, days: int) -> Floats:
    """For each column, how often luck alone gives the best of all columns so good a result.

    `returns` is days by trials, with NaN where a trial was not tested. `days`, the length of the
    record in question, sets the block length.
    """
    from scipy.special import ndtri, stdtr

    from outsample.evidence.bootstrap import resampled_sums

    lengths = np.sum(~np.isnan(returns), axis=0)
    totals = np.nansum(returns, axis=0)
    centred = np.nan_to_num(returns - totals / lengths)
    freedom = np.maximum(lengths - 1, 1)
    luck = resampled_sums(centred, days ** (1 / 3))
    independent_error = np.sqrt(np.sum(centred**2, axis=0) * lengths / freedom)
    error = np.maximum(luck.std(axis=0), independent_error)
    varies = error > 1e-12
    error[~varies] = np.inf
    # The error is itself an estimate, which matters on a short record: t becomes its normal score.
    alone = stdtr(freedom, -totals / error)
    scores = luck / error
    best = np.sort(scores.max(axis=1))
    beaten = len(best) - np.searchsorted(best, -ndtri(alone))
    # Short blocks of few days understate luck's spread, so the plain t-test is a floor.
    corrected = np.maximum((beaten + 1) / (len(best) + 1), alone)
    return np.where(varies, np.minimum(corrected * _looks(scores[:, varies]), 1), 1.0)


def _looks(scores: Floats) -> float:
    """The price of seeing a verdict after every trial, and stopping at the first good one.

    The k-th independent trial adds 1/k of the level to the chance of a false edge, a sum that grows
    without end. Divided by (1 + ln k)², it stays under twice the level. Near copies count as one.
    """
    lucky = scores > RARE
    independent = lucky.any(axis=1).mean() / lucky.mean() if lucky.any() else 1
    return float(1 + np.log(independent)) ** 2
