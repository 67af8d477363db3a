"""Predicting is held against runs: a fold's saved model must forecast and trade as it did there."""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import pytest
from markets import simulated
from polars.testing import assert_frame_equal

from outsample import InputError, Study, predict
from outsample.data import Market, as_bars
from outsample.data.sessions import stated
from outsample.models import Model
from outsample.study.chain import run_chain
from outsample.trading import Rule

BARS = simulated(330, symbols=3, gaps=0.03, edge=3, correlation=0.4, seed=4)
TIMES = BARS["time"].unique().sort()
STUDIED = 300
OLD = BARS.filter(pl.col("time") < TIMES[STUDIED])
RETURNS, SIGNAL = {"kind": "returns", "lags": [1, 3]}, {"kind": "columns", "names": ["signal"]}
WIDE, CLOSE = {"kind": "cross_asset", "lags": [3]}, {"kind": "columns", "names": ["close"]}
USUAL = {"features": [RETURNS, SIGNAL], "model": "linear", "split": "holdout"}
QUICK = {"window": 6, "hidden": 4, "steps": 3}
PRICES = {"kind": "price", "horizon": 3}
EACH = {"scope": "per_symbol"}

# By model kind. A new kind fails until it has a study here.
MODELS = {
    "given": [({"column": "signal", "delay": 1}, {"rule": "periodic"})],
    "linear": [
        (
            {},
            {
                "features": [CLOSE, WIDE],
                "transforms": ["difference", {"kind": "robust", "window": 8}],
            },
        ),
        (EACH, {"label": {"kind": "triple_barrier", "window": 10, "side": "return_3"}}),
    ],
    "lightgbm": [
        ({}, {"tune": {"space": {"features.0.lags": [[2], [4, 5]], "label.horizon": [2, 3]}}}),
        (EACH, {"features": [SIGNAL, WIDE], "label": "direction"}),
    ],
    "forest": [
        (
            {"trees": 30, "forests": 2},
            {
                "label": {"kind": "triple_barrier", "window": 10},
                "select": {"kind": "sequential", "folds": 2},
            },
        )
    ],
    "svm": [({}, {"label": "direction", "transforms": ["min_max"]})],
    "sklearn": [({"estimator": "sklearn.tree.DecisionTreeRegressor"} | EACH, {"label": PRICES})],
    "lstm": [(QUICK | EACH | {"seeds": 2}, {"transforms": [{"kind": "robust", "window": 8}]})],
    "attention_lstm": [(QUICK, {"label": "direction"})],
    "sequence_lstm": [(QUICK, {"label": PRICES, "features": []})],
    "tft": [(QUICK | {"scale": "window", "quantiles": [0.1, 0.9]}, {"label": PRICES})],
}
STOPS = {"stop_loss": 0.008, "take_profit": 0.01}
HEDGED = {"kind": "residual_return", "horizon": 3, "window": 10}
# By rule kind, likewise.
RULES = {
    "threshold": [({"hold": 4, "above": 0}, {"backtest": STOPS}), ({}, {"label": HEDGED})],
    "quantile": [
        (
            {"hold": 3, "confidence": 0.5},
            {"model": {"kind": "lstm", "quantiles": [0.4]} | QUICK | {"steps": 60}},
        )
    ],
    "position": [({}, {"model": {"kind": "given", "column": "side"}, "backtest": STOPS})],
    "periodic": [({"every": 5}, {"backtest": STOPS | {"units": 3}})],
    "rank": [({"every": 4, "top": 1, "bottom": 1}, {"backtest": STOPS})],
    "streak": [({"falls": 2, "rises": 2}, {"label": "price"})],
}
NEW_PROCESS = """
import sys, outsample

for folder, since in zip(sys.argv[1::2], sys.argv[2::2]):
    found = outsample.predict(folder, fit="fold-1", since=since)
    found.history.write_parquet(f"{folder}.history")
    found.steps.write_parquet(f"{folder}.steps")
"""


def kinds(union):
    return [step.model_fields["kind"].default for step in get_args(get_args(union)[0])]


def studies(section, table):
    return {
        f"{kind}-{number}": USUAL | beside | {section: {"kind": kind} | options}
        for kind, own in table.items()
        for number, (options, beside) in enumerate(own)
    }


OF_MODELS, OF_RULES = studies("model", MODELS), studies("rule", RULES)


def sided(bars):
    return bars.with_columns(side=pl.col("signal").sign())


def up_to(bars, time):
    return bars.filter(pl.col("time") <= time)


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    """Each study is run once, on the bars before `STUDIED`."""
    folder, runs = tmp_path_factory.mktemp("runs"), {}

    def run(name):
        if name not in runs:
            runs[name] = Study(**(OF_MODELS | OF_RULES)[name]).run(sided(OLD), out=folder / name)
        return runs[name]

    return run


def test_every_kind_has_a_study():
    assert sorted(MODELS) == sorted(kinds(Model))
    assert sorted(RULES) == sorted(kinds(Rule))


def test_saved_fold_models_forecast_alike_in_a_new_process(run_of):
    runs = list(map(run_of, OF_MODELS))
    arguments = [str(part) for run in runs for part in (run.folder, run.forecasts["time"].min())]
    subprocess.run([sys.executable, "-c", NEW_PROCESS, *arguments], check=True)
    for name, run in zip(OF_MODELS, runs, strict=True):
        wanted = run.forecasts.drop("fold", "label")
        checks = {"history": wanted}
        if "step" in wanted:
            checks["history"] = wanted.filter(pl.col("step") == pl.max("step")).drop("step")
            checks["steps"] = wanted.filter(pl.col("time") == pl.max("time").over("symbol"))
        for table, rows in checks.items():
            found = pl.read_parquet(f"{run.folder}.{table}").drop_nulls("forecast")
            assert rows["forecast"].n_unique() > 1, name
            assert_frame_equal(found.select(rows.columns), rows, rel_tol=1e-6, abs_tol=1e-9)


@pytest.mark.parametrize("name", OF_MODELS | OF_RULES)
def test_bars_fed_one_at_a_time_give_the_batch(run_of, name):
    run, bars = run_of(name), sided(BARS)
    times = TIMES[STUDIED - 1 :] if name in OF_RULES else TIMES[STUDIED - 1 : STUDIED + 6]
    batch = predict(run, bars).history
    fed = pl.concat(
        # The file loses an old bar each day, too.
        predict(run, up_to(bars, time).filter(pl.col("time") > TIMES[150 + day])).latest.filter(
            time=time
        )
        for day, time in enumerate(times)
    )
    assert name not in OF_RULES or batch["position"].n_unique() > 1
    # A share is scaled to fit `max_gross` only in the latest rows.
    same = [column for column in batch.columns if column != "share"]
    assert_frame_equal(
        fed.sort("symbol", "time")[same], up_to(batch, times[-1])[same], rel_tol=1e-6, abs_tol=1e-8
    )


def assert_held_as_in_the_backtest(study, run, market):
    """What a bar's position asks for is what the run's engine holds after the next open."""
    chain = run_chain(study, market)
    history = predict(run, fit="fold-1", since=chain.bars["time"].min()).history
    traded = chain.bars.select("symbol", "time", held=np.sign(chain.outcome.exposure))
    trades = chain.outcome.trades.join(
        chain.bars, left_on=["symbol", "exit_time"], right_on=["symbol", "time"]
    )
    # A stop that fires at the open leaves no exposure in its bar.
    at_open = trades.filter(
        pl.col("exit_reason").is_in(["stop", "target"]),
        (pl.col("exit_price") / pl.col("open") - 1).abs() < 1.01e-4,
    ).select("symbol", time="exit_time")
    asked = history.select("symbol", "time", asked=pl.col("position").sign().shift().over("symbol"))
    both = traded.join(asked, ["symbol", "time"]).join(at_open, ["symbol", "time"], "anti")
    if chain.outcome.flat_at_close:  # A session's last bar may never come, and so decide nothing.
        close = pl.col("session_closes_at")
        after_missed = ((pl.col("end") < close).shift() & (close != close.shift())).over("symbol")
        both = both.join(chain.bars.filter(after_missed), ["symbol", "time"], "anti")
    assert history.height == chain.bars.height
    assert both.height > 0.9 * history.height
    assert both["held"].to_list() == both["asked"].fill_null(0).to_list()
    if "stopped" in history:
        assert 0 < history["stopped"].sum() < history.height
    free = ~history.get_column("stopped", default=pl.repeat(False, len(history), eager=True))
    assert history["position"].to_numpy() == pytest.approx(chain.orders.position * free.to_numpy())


@pytest.mark.parametrize("name", OF_RULES)
def test_positions_are_those_that_the_backtest_holds(run_of, name):
    market = Market(as_bars(sided(OLD)), stated("24/5"))
    assert_held_as_in_the_backtest(Study(**OF_RULES[name]), run_of(name), market)


def test_a_new_session_ends_the_wait_after_a_stop():
    source = {"kind": "simulated", "periods": 1500, "every": "1h", "gaps": 0.1, "symbols": 2}
    study = Study(
        **USUAL,
        data={"source": source},
        rule={"kind": "periodic", "every": 60},
        backtest={"stop_loss": 0.003, "flat_at_close": True},
    )
    run = study.run()
    assert_held_as_in_the_backtest(study, run, study.data.load())
    assert "flat at each close" in predict(run).notes[-1]


def test_sizes(run_of):
    units = predict(run_of("periodic-0"), sided(BARS)).history
    assert units["units"].to_list() == (3 * units["position"]).to_list()
    backtest = {"weights": dict(zip(BARS["symbol"].unique().sort(), [1, 1, 2], strict=True))}
    for most in (1, 0.5):
        run = Study(**USUAL, rule="periodic", backtest=backtest | {"max_gross": most}).run(OLD)
        latest = predict(run, BARS).latest
        shares = latest["position"].to_numpy() * [0.25, 0.25, 0.5] * most
        assert latest["share"].to_list() == shares.tolist()


def indicator(name, **options):
    return {"kind": "indicator", "name": name, **options}


@pytest.mark.parametrize(
    ("steps", "enough", "too_few", "message"),
    [
        ({"features": [{"kind": "returns", "lags": [20]}]}, 21, 20, "at least 1 more bars"),
        ({"features": [indicator("ema", period=10)]}, 100, 25, "'ema_10' still depends"),
        ({"features": [indicator("obv")]}, STUDIED, 250, "'obv' still depends"),
        ({"features": [{"kind": "rank", "of": indicator("obv")}]}, STUDIED, 290, "obv' still"),
        ({"features": [indicator("obv")], "transforms": ["difference"]}, 5, 1, "to warm up"),
        ({"label": HEDGED | {"window": 12}}, 17, 10, "beta needs 5 more"),
    ],
)
def test_history_either_does_not_matter_or_is_too_short(steps, enough, too_few, message):
    bars = simulated(STUDIED + 10, symbols=2, edge=3)
    times = bars["time"].unique().sort()
    run = Study(**USUAL | steps, rule={"hold": 3, "above": 0}).run(up_to(bars, times[STUDIED]))

    def with_bars_before(count):
        return predict(run, bars.filter(pl.col("time") >= times[STUDIED - count])).history

    assert_frame_equal(with_bars_before(enough), predict(run, bars).history, rel_tol=1e-5)
    with pytest.raises(InputError, match=f"too short.*{message}"):
        with_bars_before(too_few)


def test_bars_from_before_the_run_do_not_move_a_running_total():
    run = Study(**USUAL | {"features": [indicator("obv")]}).run(
        OLD.filter(pl.col("time") > TIMES[20])
    )
    whole, same_start = predict(run, BARS), predict(run, BARS.filter(pl.col("time") > TIMES[20]))
    assert_frame_equal(whole.history, same_start.history, check_exact=True)


def test_only_a_rule_with_memory_needs_the_bars_since_the_run(run_of):
    recent = sided(BARS).filter(pl.col("time") > TIMES[STUDIED + 10])
    forgetful = Study(**USUAL, rule={"hold": 1}).run(sided(OLD))
    assert_frame_equal(predict(forgetful, recent).latest, predict(forgetful, sided(BARS)).latest)
    with pytest.raises(InputError, match=r"too short.*starts only at.*--since"):
        predict(run_of("rank-0"), recent)
    later = [predict(run_of("rank-0"), bars, since=TIMES[-6]) for bars in (recent, sided(BARS))]
    assert later[0].history["time"].min() == later[0].since == TIMES[-6]
    assert_frame_equal(later[0].history, later[1].history)


def test_symbols_are_matched_by_name(run_of):
    run, bars = run_of("sklearn-0"), sided(BARS)
    first = bars["symbol"][0]
    other = bars.with_columns(pl.col("symbol").replace(first, "ZZZ"))
    found = predict(run, other)
    wanted = predict(run, bars).latest.filter(pl.col("symbol") != first)
    assert_frame_equal(found.latest, wanted)
    assert "did not have: ZZZ" in " ".join(found.notes)
    assert f"lacks the run's {first}" in " ".join(found.notes)
    with pytest.raises(InputError, match=f"feature 'log_to_mean_3_{first}'"):
        predict(run_of("lightgbm-1"), other)
    with pytest.raises(InputError, match="has ZZZ, but the run was made of"):
        predict(run, other.filter(symbol="ZZZ"))
    # A newcomer would otherwise enter the basket's features.
    more = pl.concat([bars, other.filter(symbol="ZZZ")])
    assert_frame_equal(*(predict(run_of("lightgbm-1"), each).latest for each in (more, bars)))


def test_a_label_column_need_not_be_in_newer_data():
    target = (pl.col("close").shift(-2) / pl.col("close").shift(-1) - 1).over("symbol")
    label = {"kind": "column", "horizon": 1, "window": 10, "hedged": True}
    run = Study(**USUAL, label=label).run(OLD.with_columns(Target=target))
    with_it, without = predict(run, BARS.with_columns(Target=target)), predict(run, BARS)
    assert_frame_equal(with_it.history, without.history)


def test_a_python_feature_runs_from_beside_the_study():
    Path("mine.py").write_text("def span(bars): return bars['high'] / bars['low']")
    features = [{"kind": "python", "function": "mine:span"}]
    run = Study(**USUAL | {"features": features}).run(OLD)
    found = predict(run, fit="fold-1", since=run.forecasts["time"].min()).history
    assert found["forecast"].to_numpy() == pytest.approx(run.forecasts["forecast"].to_numpy())
