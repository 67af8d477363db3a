"""A run on several symbols: its scores, tables and hedge, recomputed from the run folder."""

import numpy as np
import polars as pl
import pytest
from markets import simulated

from outsample import Study
from outsample.core.errors import InputError


def test_scores_and_tables_agree_with_the_forecasts_and_trades():
    bars = simulated(400, symbols=5, gaps=0.03, edge=2)
    bars = bars.with_columns(basket_weight=pl.col("symbol").rle_id() + 1.0)
    label = {"kind": "residual_return", "horizon": 2, "window": 10}
    run = Study(model="linear", label=label, rule="rank").run(bars)
    rows = run.forecasts.drop_nulls("label").join(bars, ["symbol", "time"])
    forecast, pair = run.summary["forecast"], pl.corr("label", "forecast")

    assert forecast["by_symbol"] == pytest.approx(dict(rows.group_by("symbol").agg(pair).rows()))
    moments = np.cov(rows["label"], rows["forecast"], aweights=rows["basket_weight"])
    weighted = moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1])
    assert forecast["scores"]["weighted_correlation"]["model"] == pytest.approx(weighted)
    each = rows.filter(pl.len().over("time") > 2).group_by("time").agg(ic=pair)
    assert forecast["scores"]["ic"]["model"] == pytest.approx(each["ic"].mean())

    profits = dict(run.trades.group_by("symbol").agg(pl.col("pnl").sum()).rows())
    assert run.summary["backtest"]["by_symbol"] == pytest.approx(profits)
    assert run.summary["backtest"]["hedged"]
    assert run.table("gaps")["missing"].mean() == pytest.approx(0.03, abs=0.015)
    closes = bars.pivot("symbol", index="time", values="close").sort("time").drop("time")
    expected = closes.to_pandas().pct_change().corr().to_numpy().ravel()
    assert run.table("correlations")["correlation"].to_numpy() == pytest.approx(expected)
    assert "By symbol" in run.report.read_text(encoding="utf-8")


def test_one_symbol_has_none_of_them_and_cannot_be_ranked():
    run = Study(model="linear").run(simulated(300))
    assert run.table("symbols") is None
    assert "ic" not in run.summary["forecast"]["scores"]
    with pytest.raises(InputError, match="only one"):
        Study(model="linear", rule="rank").run(simulated(300))
