from itertools import combinations

import numpy as np
import pytest
from scipy.stats import rankdata

from outsample.evidence.overfitting import overfitting_probability, ranks_of_best


def slow(returns, blocks):
    parts, logits = np.array_split(returns, blocks), []
    for half in combinations(range(blocks), blocks // 2):
        ratios = []
        for chosen in (half, set(range(blocks)) - set(half)):
            columns = np.concatenate([parts[block] for block in chosen]).T
            ratios.append([c.mean() / c.std(ddof=1) if c.any() else 0 for c in columns])
        place = rankdata(ratios[1])[np.argmax(ratios[0])] / (returns.shape[1] + 1)
        logits.append(np.log(place / (1 - place)))
    return np.mean(np.array(logits) <= 0)


@pytest.mark.parametrize("trials", [4, 5, 9])
def test_it_matches_the_definition_with_ties_and_idle_trials(trials):
    returns = np.random.default_rng(trials).normal(0, 0.01, (203, trials))
    returns[:, 0], returns[:, 1] = 0, returns[:, -1]
    assert overfitting_probability(returns, 8) == slow(returns, 8)


@pytest.mark.parametrize(("trials", "expected"), [(4, 1 / 2), (3, 4 / 6)])
def test_noise_averages_a_half_or_just_over(trials, expected):
    noise = np.random.default_rng(0).normal(size=(1000, 60, trials))
    found = np.mean([overfitting_probability(returns, 6) for returns in noise])
    assert found == pytest.approx(expected, abs=0.03)


def test_a_true_best_is_not_overfitted():
    returns = np.random.default_rng(0).normal([1, 0, 0], 1, (800, 3))
    assert len(ranks_of_best(returns, 16)) == 12_870
    assert overfitting_probability(returns) == 0
    assert overfitting_probability(returns[:, :1]) is overfitting_probability(returns[:31]) is None
