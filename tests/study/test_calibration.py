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
