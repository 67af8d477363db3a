from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from markets import simulated
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from outsample import Study
from outsample.study.chain import run_chain
from outsample.study.stated import forecast_tables, stated_forecasts

BARS = simulated(500, symbols=2).with_columns(vwap=(pl.col("high") + pl.col("low")) / 2)
VWAP = {"kind": "price", "of": "vwap", "horizon": 3}


def study(label=VWAP, **options):
    return Study(label=label, model={"kind": "linear"}, **options)


def chain_with(label, steps):
    """A chain whose model forecast 1% a step, with a band of 2% either side."""
    plan = study(label)
    chain = run_chain(plan, plan.data.load(BARS))
    each = 0.01 * np.arange(1, steps + 1)[:, None] + [0, -0.02, 0.02]
    banded = SimpleNamespace(label=plan.label, forecast_kind="value", quantiles=(0.05, 0.95))
    folds = [
        replace(
            fold,
            outputs=np.tile(each, (len(fold.rows), 1, 1)),
            fit=replace(fold.fit, problem=replace(fold.fit.problem, plan=banded)),
        )
        for fold in chain.folds
    ]
    return replace(chain, folds=folds)


def with_truth(forecasts):
    """Each row beside its close, and the VWAP that is `step` bars on, looked up one by one."""
    own = {symbol: bars for (symbol,), bars in BARS.group_by("symbol")}
    closes, later = [], []
    for symbol, time, step in forecasts.select("symbol", "time", "step").rows():
        bars = own[symbol]
        row = bars["time"].index_of(time)
        closes.append(bars["close"][row])
        later.append(bars["vwap"][row + step] if row + step < bars.height else None)
    return forecasts.with_columns(close=pl.Series(closes), later=pl.Series(later))


def test_a_price_is_stated_and_scored_as_a_price_beside_the_last_close():
    run = study().run(BARS)
    found = with_truth(run.forecasts)
    assert found["step"].unique().to_list() == [3]
    assert found["label"].to_list() == found["later"].to_list()
    assert found["baseline"].to_list() == found["close"].to_list()
    label, forecast, close = found.drop_nulls().select("label", "forecast", "close").to_numpy().T
    scores = run.summary["forecast"]["scores"]
    for name, error in {"rmse": root_mean_squared_error, "mae": mean_absolute_error}.items():
        expected = {"model": error(label, forecast), "baseline": error(label, close)}
        assert scores[name] == pytest.approx(expected)
    changes = np.corrcoef(label / close, forecast / close)[0, 1]
    assert scores["correlation"]["model"] == pytest.approx(changes)


def test_every_step_and_quantile_is_a_price_and_none_is_the_next_symbols():
    chain = chain_with(VWAP, 3)
    found = with_truth(stated_forecasts(chain))
    assert found["step"].to_list() == [1, 2, 3] * chain.forecasts.height
    assert found["label"].to_list() == found["later"].to_list()
    assert found["label"].null_count() == 2 * (1 + 2 + 3)
    for column, offset in {"forecast": 0, "q0.05": -0.02, "q0.95": 0.02}.items():
        expected = found["close"] * (1 + 0.01 * found["step"] + offset)
        np.testing.assert_allclose(found[column], expected)
    errors = forecast_tables(chain)["step_errors"]
    for step, rmse, naive in errors.select("step", "rmse", "baseline_rmse").rows():
        own = found.filter(step=step).drop_nulls()
        assert rmse == pytest.approx(root_mean_squared_error(own["later"], own["forecast"]))
        assert naive == pytest.approx(root_mean_squared_error(own["later"], own["close"]))
    assert errors["step"].to_list() == [1, 2, 3]


def test_quantiles_of_a_return_stay_returns():
    chain = chain_with({"kind": "forward_return"}, 1)
    found = stated_forecasts(chain)
    assert found.drop("q0.05", "q0.95").equals(chain.forecasts)
    assert found["q0.05"].to_numpy() == pytest.approx(-0.01)
    assert [*forecast_tables(chain)] == ["forecast_lines"]


def test_each_tuned_fold_is_stated_at_its_own_horizon():
    tune = {"space": {"label.horizon": [2, 3, 4]}, "objective": "hit_rate"}
    found = with_truth(study(tune=tune).run(BARS).forecasts)
    assert found["step"].n_unique() > 1
    assert found["label"].to_list() == found["later"].to_list()


def test_a_supplied_position_is_no_price():
    given = {"model": {"kind": "given", "column": "side"}, "rule": {"kind": "position"}}
    run = Study(label=VWAP, **given).run(BARS.with_columns(side=0.5))
    assert run.forecasts["forecast"].unique().to_list() == [0.5]
    assert run.table("forecast_lines") is None
