import json

import numpy as np
import polars as pl
import pytest
from markets import simulated
from polars.testing import assert_frame_equal

from outsample import Study
from outsample.core.errors import InputError

MODELS = [
    {"kind": "linear"},
    {"kind": "lightgbm", "rounds": 10},
    {"kind": "forest", "trees": 5, "forests": 2},
    {"kind": "svm"},
    {"kind": "sklearn", "estimator": "sklearn.linear_model.SGDClassifier"},
]


def market(names=("A", "B", "C")):
    bars = simulated(400, symbols=len(names))
    return bars.with_columns(pl.col("symbol").replace(bars["symbol"].unique().sort(), names))


def with_late_listing():
    bars = market()
    return bars.filter((pl.col("symbol") != "B") | (pl.col("time") > bars["time"][230]))


def study(model=MODELS[0], **steps):
    return Study(model=model | {"scope": "per_symbol"}, split={"folds": 2}, **steps)


def forecasts(run):
    return pl.read_parquet(run.folder / "forecasts.parquet")


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model["kind"])
def test_a_symbols_forecasts_are_those_of_a_study_of_it_alone(model):
    bars, each = market(), study(model, label="direction")
    together = forecasts(each.run(bars)).filter(symbol="B")
    assert_frame_equal(together, forecasts(each.run(bars.filter(symbol="B"))))


def test_a_symbol_with_too_few_rows_is_neither_forecast_nor_traded():
    run = study(backtest={"fee_bps": 0.01, "slippage_bps": 0}).run(with_late_listing())
    assert set(forecasts(run)["symbol"]) == set(run.table("trades")["symbol"]) == {"A", "C"}
    assert forecasts(run)["forecast"].is_finite().all()
    assert run.summary["data"]["notes"][-1].endswith("neither forecast nor traded: B.")
    assert "B" in json.loads((run.folder / "models/final/symbols.json").read_text())


def test_no_symbol_with_enough_rows_is_refused():
    with pytest.raises(InputError, match="scope to pooled"):
        study().run(simulated(60, symbols=5))


def test_tuning_passes_over_a_symbol_with_no_model():
    tune = {"space": {"model.depth": [2, 3]}}
    run = study(MODELS[2], tune=tune).run(with_late_listing())
    assert np.isfinite(run.table("tuning")["score"].to_numpy()).all()


@pytest.mark.parametrize("table", ["importance", "mda", "shap"])
def test_importance_is_the_mean_over_symbols(table):
    if table == "shap":
        pytest.importorskip("shap")
    run = study(importance=[table.replace("importance", "mdi")]).run(market())
    each = run.table(f"{table}_by_symbol")
    assert set(each["symbol"]) == {"A", "B", "C"}
    means = each.group_by("fold", "feature").agg(pl.col("importance").mean())
    assert_frame_equal(run.table(table), means, check_row_order=False)


def test_any_symbol_is_saved_in_a_folder_of_its_own():
    names = ("../a", "A/B", "a:b")
    final = study().run(market(names)).folder / "models" / "final"
    folders = json.loads((final / "symbols.json").read_text())
    assert tuple(folders) == names
    assert {path.parent.name for path in final.glob("*/linear.json")} == set(folders.values())
    assert len({name.lower() for name in folders.values()}) == len(names)


def test_shared_features_do_not_look_ahead():
    features = [{"kind": "cross_asset", "lags": [2, 5]}]
    assert study(MODELS[1], features=features).audit(with_late_listing()) == []


@pytest.mark.parametrize(
    ("name", "symbols"),
    [("binance_14pairs_1m_2021-04_2021-05.csv.gz", 14), ("binance_futures_2023-02", 5)],
)
def test_the_example_runs_on_real_baskets(market_data, name, symbols):
    changes = {"split.folds": 2, "model.rounds": 2, "rule.every": 600}
    path = market_data / "multi_asset" / name
    run = Study.load("crypto-lightgbm", data=path, changes=changes).run()
    assert forecasts(run)["symbol"].n_unique() == symbols
    assert run.table("importance")["feature"].n_unique() == 6 * (2 * symbols + 1)
