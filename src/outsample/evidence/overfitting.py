"""The probability of backtest overfitting, by combinatorially symmetric cross-validation."""

from itertools import combinations

import numpy as np

from outsample.core.arrays import Floats
from outsample.evidence.sharpe import ratios_from_sums

BLOCKS = 16


def overfitting_probability(returns: Floats, blocks: int = BLOCKS) -> float | None:
    """How often the best trial in half of the blocks is no better than the median in the rest.

    `returns` is days by trials, and `blocks` is even. None for one trial, or too few days.
    """
    days, trials = returns.shape
    if trials < 2 or days < 2 * blocks:
        return None
    return float(np.mean(ranks_of_best(returns, blocks) <= (trials + 1) / 2))


def ranks_of_best(returns: Floats, blocks: int) -> Floats:
    """For each half, its best trial's rank in the other half: 1 is worst, and ties are averaged."""
    chosen = np.array(list(combinations(range(blocks), blocks // 2)))
    halves = np.zeros((len(chosen), blocks))
    np.put_along_axis(halves, chosen, 1, axis=1)
    # Each block is summed once, so a half's Sharpe ratios cost nothing for each day.
    parts = np.array_split(returns, blocks)
    ratios = ratios_from_sums(
        halves @ np.array([part.sum(axis=0) for part in parts]),
        halves @ np.array([np.sum(part**2, axis=0) for part in parts]),
        halves @ np.array([[len(part)] for part in parts]),
    ).round(12)  # so that equal trials tie
    others = ratios[::-1]  # Combinations in reverse order are each other's complements.
    best = np.take_along_axis(others, ratios.argmax(axis=1, keepdims=True), axis=1)
    return np.asarray(np.sum(others < best, axis=1) + (np.sum(others == best, axis=1) + 1) / 2)
