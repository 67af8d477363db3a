"""A few seeds of the calibration benchmark, which would show a method gone badly wrong."""

import polars as pl
import pytest
from markets import simulated

from benchmarks.calibration import NULLS, PLANTED, with_new_ledger
from outsample import Study


def edges(case, seeds):
    return sum(with_new_ledger(case, seed).ours for seed in range(seeds))


@pytest.mark.parametrize("name", NULLS)
def test_markets_with_no_edge_seldom_show_one(name):
    seeds = 4 if "50 studies" in name else 20
    assert edges(NULLS[name], seeds) <= 1 + seeds // 20


def test_a_planted_edge_is_mostly_found():
    assert edges(PLANTED["Sharpe 2.0, given"], 20) >= 17


@pytest.mark.parametrize("every", ["5m", "1d"])
def test_profit_from_the_bounce_is_inconclusive(every):
    close = pl.col("close")
    bars = simulated(5000, every=every, spread_bps=10 if every == "5m" else 150, weekdays=False)
    bars = bars.with_columns(open=close.shift().fill_null(close), mine=-close.diff().sign())
    free = {"fee_bps": 0, "slippage_bps": 0}
    study = Study(model={"kind": "given", "column": "mine"}, rule="position", backtest=free)
    verdict = study.run(bars).verdict
    assert (verdict.result, verdict.p_value < 0.025) == ("inconclusive", True)
    assert "bid-ask bounce" in verdict.reasons[0]


def verdict_of(bars, **backtest):
    given = {"model": {"kind": "given", "column": "mine"}, "rule": "position"}
    return Study(**given, backtest=backtest).run(bars).verdict


def test_coin_flips_that_win_by_their_stops_are_inconclusive():
    thin = simulated(1500, ticks_per_bar=5, volatility=0.5, persistence=0)
    verdict = verdict_of(thin.with_columns(mine=pl.col("signal").sign()), stop_loss=0.003)
    assert (verdict.result, "stops and targets" in verdict.reasons[0]) == ("inconclusive", True)


def test_a_true_edge_with_stops_is_still_an_edge():
    bars = simulated(1500, edge=4).with_columns(mine=pl.col("signal").sign())
    assert verdict_of(bars, stop_loss=0.02, take_profit=0.04).result == "edge"


def test_a_trend_in_averaged_prices_is_inconclusive():
    series = simulated(1000).select("time", pl.col("close").rolling_mean(10)).drop_nulls()
    verdict = verdict_of(series.with_columns(mine=pl.col("close").diff().sign()))
    assert (verdict.result, "averaged" in verdict.reasons[0]) == ("inconclusive", True)


def test_foresight_on_too_few_days_to_screen_is_no_edge():
    hours, close = simulated(30 * 24, every="1h"), pl.col("close")
    todays = (close.last() - close.first()).sign().over(pl.col("time").dt.date())
    verdict = verdict_of(hours.with_columns(mine=todays))
    assert (verdict.result, "try a delay" in verdict.reasons[0]) == ("inconclusive", True)


def test_a_split_that_trains_on_the_future_cannot_give_an_edge():
    steps = {"features": [{"kind": "columns", "names": ["signal"]}], "model": "linear"}
    verdict = Study(**steps, split="purged_kfold").run(simulated(1500, edge=4)).verdict
    assert (verdict.result, "walk_forward" in verdict.reasons[0]) == ("inconclusive", True)


def test_following_a_leader_at_forward_filled_prices_is_inconclusive():
    close = pl.col("close")
    true = simulated(1500).select("time", close)
    stale = pl.when(pl.int_range(1500) % 5 == 0).then(close).forward_fill()
    verdict = verdict_of(true.with_columns(close=stale, mine=(close - stale).sign()))
    assert (verdict.result, "filled forward" in verdict.reasons[0]) == ("inconclusive", True)
