"""Networks in whole studies, and the packaged examples on real data, shrunk."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from markets import simulated
from sklearn.metrics import accuracy_score, roc_auc_score

from outsample import Run, Study

pytest.importorskip("torch")

BITMEX = "btc/bitmex_XBTUSD_1m_2020.csv.gz"
IC, IF = "cn_futures/IC_main_5m_2024.csv", "cn_futures/IF_main_5m_2014_2019.csv.gz"
SMALL_SEARCH = {"tune.population": 2, "tune.generations": 2, "model.seeds": 1, "model.steps": 3}


def assert_finite_losses(run):
    checks = run.table("training").filter(pl.col("check") > 0)
    assert checks.height > 1
    assert np.isfinite(checks.select("train_loss", "validation_loss").to_numpy()).all()


@pytest.mark.parametrize(("monitor", "best"), [("mae", min), ("sharpe", max)])
def test_a_study_keeps_the_check_that_its_monitor_likes_best(monitor, best):
    model = {"kind": "lstm", "window": 4, "hidden": 4, "learning_rate": 0.3, "patience": None}
    model |= {"steps": 24, "check_every": 3, "seeds": 2, "monitor": monitor, "min_trades": 1}
    features = [{"kind": "columns", "names": ["signal"]}]
    run = Study(features=features, split="holdout", model=model).run(simulated(1500, edge=5))
    for own in run.table("training").filter(pl.col("check") > 0).partition_by("seed"):
        assert own["score"].n_unique() > 4
        assert own.filter("kept")["score"].item() == best(own["score"])
    assert run.table("seeds")["test_correlation"].n_unique() == 2


def test_vwap_trains_on_weeks_with_empty_minutes(market_data):
    changes = {"data.start": "2020-10-31", "data.end": "2020-12-23"}
    changes |= {"model.steps": 20, "model.check_every": 10, "model.window": 20}
    run = Study.load("btc-vwap-lstm", data=market_data / BITMEX, changes=changes).run()
    assert run.summary["data"]["rows"] == 54 * 1440 - 11
    assert_finite_losses(run)
    errors = run.table("step_errors")
    assert errors["step"].to_list() == [1, 2, 3, 4, 5]
    # Bitcoin left the training range in these weeks, which a forecast of levels would not follow.
    np.testing.assert_allclose(errors["rmse"], errors["baseline_rmse"], rtol=0.02)
    assert run.table("generated")["generated"].is_between(15_000, 25_000).sum() == 1000


def test_vwap_trains_from_a_tick_file(market_data):
    ticks = market_data / "ticks" / "bybit_BTCUSD_2019-10-01_bitmex_layout.csv.gz"
    changes = {"model.steps": 4, "model.check_every": 2, "model.sampling": "even"}
    run = Study.load("btc-vwap-lstm", data=ticks, changes=changes | {"model.generate": 50}).run()
    assert_finite_losses(run)
    first = run.forecasts.filter(step=1).row(0, named=True)
    minute = f"{first['time'] + timedelta(minutes=1):%Y-%m-%dD%H:%M}"
    trades = pl.read_csv(ticks, infer_schema_length=None).filter(
        pl.col("timestamp").str.starts_with(minute)
    )
    harmonic = trades["size"].sum() / (trades["size"] / trades["price"]).sum()
    assert first["label"] == pytest.approx(harmonic, rel=1e-8)


def test_direction_is_scored_and_traded_on_test_rows_only(market_data):
    changes = {"data.start": "2020-09-30", "data.end": "2020-12-23"}
    changes |= {"model.steps": 20, "model.check_every": 10}
    run = Study.load("btc-direction-lstm", data=market_data / BITMEX, changes=changes).run()
    assert_finite_losses(run)
    scores, known = run.summary["forecast"]["scores"], run.forecasts.drop_nulls("label")
    labels, forecast = known["label"], known["forecast"]
    assert scores["auc"]["model"] == pytest.approx(roc_auc_score(labels, forecast))
    assert scores["accuracy"]["model"] == pytest.approx(accuracy_score(labels, forecast > 0.5))
    train, validation, test = run.table("timeline").to_dicts()
    for earlier, later in (train, validation), (validation, test):
        assert (later["start"] - earlier["end"]).days == 1  # the label's 144 bars
    assert run.trades.height == 22
    assert run.trades["entry_time"].min() > test["start"]


@pytest.mark.parametrize(
    ("file", "changes"),
    [(IC, {}), (IF, {"data.start": "2019-08-01", "backtest.multiplier": 300})],
    ids=["IC", "IF"],
)
def test_futures_are_searched_and_flat_by_each_close(market_data, file, changes):
    changes = changes | SMALL_SEARCH | {"model.check_every": 1, "rule.falls": 3, "rule.rises": 3}
    run = Study.load("futures-attention-ga", data=market_data / file, changes=changes).run()
    assert_finite_losses(run)
    trials = run.table("tuning").filter(fold=1)
    assert trials["generation"].n_unique() == 2
    chosen = trials.filter(state="chosen").row(0, named=True)
    assert chosen["score"] == trials["score"].min()
    assert run.table("attention").height == int(chosen["model.window"])
    trades = run.trades
    assert trades.height > 5
    assert (trades["entry_time"].dt.date() == trades["exit_time"].dt.date()).all()
    bps = trades["entry_price"] * 0.23 + trades["exit_price"] * 3.45
    multiplier = changes.get("backtest.multiplier", 200)
    np.testing.assert_allclose(trades["fees"], bps * multiplier / 10_000)


def test_the_four_way_comparison(market_data, outsample):
    small = " ".join(f"--set {path}={value}" for path, value in SMALL_SEARCH.items())
    plain, untuned = "--set model.kind=lstm", "--set tune=null"
    ways = {"lstm": f"{plain} {untuned}", "attention": untuned, "search": plain, "both": ""}
    for name, changes in ways.items():
        line = f"run futures-attention-ga --data '{market_data / IC}' {small} {changes}"
        assert outsample(f"{line} --set name={name} --out runs/{name}")[0] == 0
    runs = [Run.load(f"runs/{name}") for name in ways]
    assert [run.table("attention") is not None for run in runs] == [False, True, False, True]
    assert [run.table("tuning") is not None for run in runs] == [False, False, True, True]
    code, out, _ = outsample("compare " + " ".join(f"runs/{name}" for name in ways))
    assert code == 0
    for words in (*ways, "RMSE", "Open to close"):
        assert words in out


def test_the_transformer_runs_on_files_of_its_six_tickers_and_eleven_series(market_data):
    changes = {
        "data.series_folder": market_data,
        "data.start": "2005-07-01",
        "data.end": "2024-05-23",
    }
    changes |= {"model.hidden": 8, "model.steps": 2}
    run = Study.load("spy-tft", data=market_data / "daily/SPY.csv", changes=changes).run()
    assert_finite_losses(run)
    inputs = run.table("variables")
    assert inputs.height == 52
    assert inputs.filter(role="known")["feature"].to_list() == ["day_ahead_1", "month_ahead_1"]
    assert (np.diff(run.forecasts.select("^q.*$").to_numpy()) >= 0).all()
    assert 0.86 <= run.summary["forecast"]["bands"][0]["coverage"]["model"] <= 0.94
