import numpy as np
import pytest
from scipy import stats

from outsample.evidence.accuracy import diebold_mariano

WORKED = np.array([1, 2, -1, 3, 0, 2, 1, -2, 4, 1.0])


def test_the_worked_example():
    found = diebold_mariano(WORKED, 1)
    assert found.statistic == pytest.approx(1.941176, abs=1e-6)
    assert 2 * found.p_value == pytest.approx(0.084150, abs=1e-6)
    assert found.p_value == pytest.approx(stats.ttest_1samp(WORKED, 0, alternative="greater")[1])


def test_a_negative_variance_falls_back_to_one_step():
    assert diebold_mariano(WORKED, 2) == diebold_mariano(WORKED, 1)


def test_overlap_is_allowed_for():
    noise = np.random.default_rng(0).normal(size=(1000, 504))
    overlapping = [np.convolve(row, np.ones(5), "valid") for row in noise]
    passed = {
        h: np.mean([diebold_mariano(d, h).p_value < 0.05 for d in overlapping]) for h in (1, 5)
    }
    assert 0.03 < passed[5] < 0.07
    assert passed[1] > 0.15


def test_nothing_to_test():
    assert diebold_mariano(np.zeros(20), 1) is diebold_mariano(WORKED, 10) is None
