import numpy as np
import pytest
from arch.bootstrap import StationaryBootstrap
from markets import of_closes
from scipy import signal, stats

from outsample.evidence.bootstrap import resampled_sums
from outsample.evidence.daily import daily_returns, effective_bets
from outsample.evidence.significance import p_values


def persistent(days=1000):
    return signal.lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=days))


def test_bootstrap_matches_arch():
    series = persistent()
    theirs = StationaryBootstrap(10, series, seed=0).apply(np.sum, 4000)
    assert stats.ks_2samp(resampled_sums(series[:, None], 10).ravel(), theirs.ravel()).pvalue > 0.01


@pytest.mark.parametrize("days", [12, 1000])
def test_independent_returns_give_about_the_t_test_and_never_less(days):
    noise = np.random.default_rng(1).normal(size=days)
    returns = stats.zscore(noise) + 1.8 / days**0.5
    expected = stats.ttest_1samp(returns, 0, alternative="greater").pvalue
    assert expected - 1e-12 <= p_values(returns[:, None], days)[0] < expected + 0.02


def test_persistent_returns_are_less_sure_than_they_look():
    returns = stats.zscore(persistent()) + 2.5 / 1000**0.5
    assert stats.ttest_1samp(returns, 0, alternative="greater").pvalue < 0.01
    assert p_values(returns[:, None], 1000)[0] > 0.05


def test_constant_returns_prove_nothing():
    assert p_values(np.zeros((50, 1)), 50).tolist() == [1]


def test_timing_return_takes_out_mean_exposure_times_the_market():
    bars = of_closes([100, 110, 99, 99])
    equity = bars.select("time").with_columns(equity=np.array([100.0, 110, 110, 110]))
    daily = daily_returns(bars, equity, np.array([0.0, 1, 0, 0]), 100)
    assert daily["net"].to_list() == pytest.approx([0, 0.1, 0, 0])
    assert daily["timing"].to_list() == pytest.approx([0, 0.075, 0.025, 0])


def test_bets_count_flips_and_holding_is_none():
    bars = of_closes(range(1, 122))
    assert effective_bets(bars, np.r_[0, np.repeat([1.0, -1.0] * 6, 10)]) == pytest.approx(11)
    rounding = np.random.default_rng(0).normal(0, 1e-16, 120)
    assert effective_bets(bars, np.r_[0, 1 + rounding]) == 0
