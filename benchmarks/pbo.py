"""The probability of backtest overfitting of 50 trials over 3,000 days, in 16 blocks."""

from time import perf_counter

import numpy as np
from purgedcv import probability_of_backtest_overfitting

from benchmarks import Timing, best_time
from outsample.evidence.overfitting import overfitting_probability, ranks_of_best

TRIALS, DAYS = 50, 3000


def run(quick: bool) -> list[Timing]:
    blocks = 10 if quick else 16
    returns = np.random.default_rng(1).normal(0, 0.01, (DAYS, TRIALS))
    by_trial = np.ascontiguousarray(returns.T)

    started = perf_counter()  # The peer is too slow to repeat.
    theirs = probability_of_backtest_overfitting(by_trial, n_splits=blocks)
    peer_s = perf_counter() - started

    place = ranks_of_best(returns, blocks) / (TRIALS + 1)
    np.testing.assert_allclose(np.sort(np.log(place / (1 - place))), np.sort(theirs.logits))
    np.testing.assert_allclose(overfitting_probability(returns, blocks), theirs.pbo)
    ours_s = best_time(lambda: overfitting_probability(returns, blocks))
    return [Timing("pbo", "purgedcv", ours_s, peer_s)]
