"""The worked examples are those of Bailey and López de Prado, 2012 and 2014."""

from math import sqrt

import numpy as np
import pytest
from arch.bootstrap import StationaryBootstrap
from scipy import stats

from outsample.evidence.sharpe import Sharpe, interval, luckiest


@pytest.mark.parametrize(
    ("trials", "skewness", "kurtosis", "luck", "deflated"),
    [
        (100, -3, 10, 0.113172, 0.900397),
        (46, -3, 10, 0.100362, 0.950502),
        (88, 0, 3, 0.111146, 0.950491),
    ],
)
def test_deflated_sharpe_of_the_paper(trials, skewness, kurtosis, luck, deflated):
    benchmark = luckiest(trials, 0.5 / 250)
    sharpe = Sharpe(2.5 / sqrt(250), 1250, skewness, kurtosis)
    assert benchmark == pytest.approx(luck, abs=1e-6)
    assert sharpe.probability_above(benchmark) == pytest.approx(deflated, abs=1e-6)


@pytest.mark.parametrize(
    ("yearly", "skewness", "kurtosis", "needed"),
    [(252, 0, 3, 688.208), (52, 0, 3, 147.099), (12, 0, 3, 38.878), (12, -0.72, 5.78, 59.895)],
)
def test_minimum_track_record_of_the_paper(yearly, skewness, kurtosis, needed):
    sharpe = Sharpe(2 / sqrt(yearly), 100, skewness, kurtosis)
    assert sharpe.periods_needed(1 / sqrt(yearly)) == pytest.approx(needed, abs=1e-3)


def test_kurtosis_is_raw():
    assert Sharpe(0.5, 25).probability_above() == pytest.approx(0.98954, abs=1e-5)
    returns = np.random.default_rng(0).gamma(2, size=500)
    found = Sharpe.of(returns)
    assert found.kurtosis == pytest.approx(stats.kurtosis(returns, fisher=False))
    assert found.skewness == pytest.approx(stats.skew(returns))


def test_what_is_undefined():
    assert luckiest(1, 0.5) == 0
    assert Sharpe(-0.1, 100).periods_needed() is None
    assert Sharpe.of(np.zeros(50)) is Sharpe.of(np.full(50, 0.01)) is Sharpe.of(np.ones(1)) is None


def test_the_interval_agrees_with_arch():
    returns = np.convolve(np.random.default_rng(0).normal(0.05, 1, 1000), [1, 0.6], "same")
    theirs = StationaryBootstrap(10, returns, seed=1).conf_int(
        lambda sample: sample.mean() / sample.std(ddof=1), 3000, method="percentile"
    )
    assert interval(returns) == pytest.approx(theirs.ravel(), abs=0.008)
