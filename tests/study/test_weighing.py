import numpy as np
import polars as pl
import pytest
from markets import of_closes, simulated
from scipy import stats

from outsample import Study
from outsample.evidence.remarks import NO_BETTER, TRAILS
from outsample.evidence.sharpe import Sharpe, luckiest

CLOSE = pl.col("close")
COMING = CLOSE.shift(-1) / pl.col("open").shift(-1) - 1


def given(bars, forecast, **options):
    study = Study(
        model={"kind": "given", "column": "f"},
        label={"kind": "forward_return", "horizon": 1},
        rule={"kind": "threshold", "above": 0},
        backtest={"fee_bps": 0, "slippage_bps": 0},
        **options,
    )
    return study.run(bars.with_columns(f=forecast))


def noise(seed, size=0.01, rows=600):
    return pl.lit(pl.Series(np.random.default_rng(seed + 100).normal(0, size, rows)))


def test_a_forecast_that_repeats_the_last_move_is_called_out():
    run = given(simulated(), CLOSE.pct_change())
    assert run.summary["evidence"]["remarks"][:2] == [NO_BETTER, TRAILS]
    assert f"<li>{TRAILS}</li>" in run.report.read_text(encoding="utf-8")
    remarks = given(simulated(), noise(0)).summary["evidence"]["remarks"]
    assert NO_BETTER in remarks
    assert TRAILS not in remarks


def test_real_momentum_does_not_merely_trail():
    moves = np.convolve(np.random.default_rng(0).normal(0, 0.01, 900), [1, 0.4], "same")
    found = given(of_closes(100 * np.cumprod(1 + moves)), 0.3 * CLOSE.pct_change()).summary
    assert found["evidence"]["last_move_correlation"] == pytest.approx(1)
    assert not {NO_BETTER, TRAILS} & set(found["evidence"]["remarks"])
    assert found["evidence"]["days_per_year"] == pytest.approx(365, abs=1)


def test_a_profit_that_needs_the_next_bar_is_gone_one_bar_late():
    run = given(simulated(), 0.1 * (COMING + noise(0, 0.04)))
    assert "one bar late" in run.summary["evidence"]["remarks"][-1]


def test_symbols_are_averaged_before_the_forecast_is_tested():
    run = given(simulated(symbols=3), noise(0, rows=1800))
    rows = run.forecasts.drop_nulls().to_pandas()
    advantage = (rows.label**2 - (rows.label - rows.forecast) ** 2).groupby(rows.time).mean()
    statistic = run.summary["evidence"]["diebold_mariano"]["statistic"]
    assert statistic == pytest.approx(stats.ttest_1samp(advantage, 0).statistic)


def test_deflation_counts_a_leak_but_ignores_its_ratio():
    bars = simulated()
    assert given(bars, COMING).verdict.result == "leak"
    runs = [given(bars, noise(seed)) for seed in range(3)]
    sharpes = [Sharpe.of(run.table("daily")["net"].to_numpy()) for run in runs]
    luck = luckiest(4, np.var([sharpe.ratio for sharpe in sharpes], ddof=1))
    found = runs[-1].summary["evidence"]
    assert found["deflated_sharpe"] == pytest.approx(sharpes[-1].probability_above(luck))
    assert found["sharpe_low"] < found["sharpe"] < found["sharpe_high"]


def test_a_given_forecast_has_equal_blocks_that_make_up_the_whole():
    run = given(simulated(), noise(0))
    blocks = run.table("blocks")
    assert blocks["test_rows"].to_list() == [120] * 5
    whole = (1 + blocks["total_return"]).product() - 1
    assert whole == pytest.approx(run.summary["backtest"]["total_return"])


def test_no_trades_give_nulls():
    found = given(simulated(), 0.0).summary["evidence"]
    assert found["sharpe"] is found["deflated_sharpe"] is found["diebold_mariano"] is None
