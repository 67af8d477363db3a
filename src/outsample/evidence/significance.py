"""Whether a mean return is above zero, allowing for how many were tried."""

import numpy as np

from outsample.core.arrays import Floats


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
    score = -ndtri(stdtr(freedom, -totals / error))
    best = np.sort((luck / error).max(axis=1))
    beaten = len(best) - np.searchsorted(best, score)
    # Short blocks of few days understate luck's spread, so the plain t-test is a floor.
    alone = stdtr(freedom, -totals / error)
    return np.where(varies, np.maximum((beaten + 1) / (len(best) + 1), alone), 1.0)
