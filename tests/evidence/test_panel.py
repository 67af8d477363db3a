import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import pearsonr, spearmanr

from outsample.evidence.panel import (
    correlation_matrix,
    information_coefficients,
    weighted_correlation,
)


def test_a_weight_counts_as_that_many_copies_of_a_row():
    rng = np.random.default_rng(0)
    (label, noise), weight = rng.normal(1, 1, (2, 200)), rng.integers(0, 5, 200)
    copies = pearsonr(np.repeat(label, weight), np.repeat(label + noise, weight)).statistic
    assert weighted_correlation(label, label + noise, 1.0 * weight) == pytest.approx(copies)
    assert weighted_correlation(label, np.full(200, 0.1), 1.0 * weight) is None


def test_coefficients_match_scipy_with_ties_in_small_and_large_groups():
    rng = np.random.default_rng(1)
    time = rng.permutation(np.repeat(np.arange(5), [2, 9, 64, 200, 7]))
    label, forecast = rng.normal(size=(2, len(time))).round(1)
    forecast[time == 4] = 0.1
    found = information_coefficients(time, label, forecast)
    assert found["time"].to_physical().to_list() == [1, 2, 3]
    for name, oracle in {"ic": pearsonr, "rank_ic": spearmanr}.items():
        expected = [oracle(label[time == n], forecast[time == n]).statistic for n in (1, 2, 3)]
        assert_allclose(found[name], expected)


def test_the_matrix_matches_pandas_where_values_are_missing():
    rng = np.random.default_rng(2)
    returns = rng.normal(size=(100, 4)) + rng.normal(size=(100, 1))
    returns[rng.random(returns.shape) < 0.2] = returns[:50, 0] = returns[50:, 1] = np.nan
    assert_allclose(correlation_matrix(returns), pd.DataFrame(returns).corr())
