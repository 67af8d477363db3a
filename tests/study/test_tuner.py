import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from markets import of_closes, simulated
from sklearn.metrics import log_loss, roc_auc_score

from outsample import InputError, Run, Study
from outsample.data import Data
from outsample.models import Forest
from outsample.report.sections.tuning import tuning
from outsample.splits import Holdout, Spans
from outsample.study.chain import run_chain
from outsample.study.fitting import hold_out, learn, prepare
from outsample.study.folds import fold_dates
from outsample.study.problem import pose
from outsample.study.progress import Progress
from outsample.study.trial_tasks import Forecasts
from outsample.study.tuner import Tuner
from outsample.study.variants import vary
from outsample.study.workshop import open_workshop
from outsample.work import Work

BARS = simulated(600, symbols=2, edge=2)
RETURNS = [{"kind": "returns", "lags": [2]}]
MIXED = {"features.0.lags": [[1], [40]], "label.horizon": [1, 25], "rule.side": ["long", "short"]}


def tuned(space, tune=(), **steps):
    usual = {"model": "linear", "features": RETURNS, "split": {"folds": 2}}
    return Study(**usual | steps, tune={"search": "grid", "space": space, **dict(tune)})


def chain_of(study, bars=BARS):
    return run_chain(study, Data().load(bars))


def search_all(problem):
    rows = problem.labelled(problem.samples.rows)
    with open_workshop(problem.plan, problem.market, Work(), Progress()) as shop:
        return Tuner(shop).search(rows, rows[:0], 1)


def test_a_planted_period_is_found():
    rng = np.random.default_rng(0)
    levels = list(rng.normal(0, 0.01, 9))
    for shock in rng.normal(0, 0.01, 1500):
        levels.append(levels[-1] - 0.25 * (levels[-1] - levels[-8]) + shock)
    study = tuned({"features.0.lags.0": {"low": 2, "high": 14}}, label={"horizon": 1})
    chain = chain_of(study, of_closes(100 * np.exp(levels)))
    assert [fold.fit.settings for fold in chain.folds] == [{"features.0.lags.0": 7}] * 2


def test_tuning_and_selection_find_nothing_in_noise():
    names = [f"noise{number}" for number in range(30)]
    study = tuned(
        {"select.keep": [2, 8], "model.depth": [2, 8]},
        {"objective": "auc", "split": {"folds": 2}},
        features=[{"kind": "columns", "names": names}],
        label={"kind": "direction", "horizon": 1},
        select={"kind": "recursive"},
        model={"kind": "forest", "trees": 20},
        split={"kind": "holdout", "test": 0.5},
    )
    scores = []
    for seed in range(6):
        noise = np.random.default_rng([seed, 1]).normal(size=(600, 30))
        bars = simulated(600, seed=seed).hstack(pl.DataFrame(noise, names))
        tested = chain_of(study, bars).forecasts.drop_nulls("label")
        scores.append(roc_auc_score(tested["label"], tested["forecast"]))
    error = (1 / (3 * 300 * len(scores))) ** 0.5
    assert np.mean(scores) == pytest.approx(0.5, abs=2.5 * error)


def test_a_tuned_study_passes_the_audit():
    assert tuned(MIXED, {"split": {"folds": 1}}).audit(BARS) == []


def test_a_trials_score_is_that_of_plain_fits():
    study = tuned(
        {"model.forests": [2, 4], "model.depth": [2, 5]},
        {"prune": False},
        label="direction",
        model={"kind": "forest", "trees": 5},
    )
    problem = pose(study, Data().load(BARS))
    rows = problem.labelled(problem.samples.rows)
    for attempt in search_all(problem).attempts:
        varied, losses = pose(vary(study, attempt.settings), problem.market), []
        for train, test in study.tune.split.split(problem.labels[rows]):
            prepared = prepare(varied, rows[train], hold_out(varied, rows[train], 1))
            outputs = learn(varied, prepared, 1).forecast(prepared.train.at(rows[test]))
            losses.append(log_loss(problem.samples.all_labels[rows[test]], outputs))
        assert -attempt.means[-1] == pytest.approx(np.mean(losses))


@pytest.mark.parametrize("split", ["walk_forward", "purged_kfold"])
def test_trials_share_their_rows_and_no_label_touches_a_test_row(split, monkeypatch):
    seen, original = [], Forecasts.of

    def watched(self, problem):
        seen.append((self._number, self.fold, problem))
        return original(self, problem)

    monkeypatch.setattr(Forecasts, "of", watched)
    split = {"kind": split, "folds": 3}
    chain = chain_of(tuned(MIXED, {"split": {"folds": 1}}, split=split))
    plain = chain_of(Study(model="linear", features=RETURNS, split=split))

    def touch(spans, rows, others):
        a, b = spans.at(rows), spans.at(others)
        known = np.where(b.known > a.known.max() + 10**15, b.start, b.known)
        return ((a.start[:, None] <= known) & (b.start <= a.known[:, None])).any()

    for fold, untuned in zip(chain.folds, plain.folds, strict=True):
        np.testing.assert_array_equal(fold.rows, untuned.rows)
        assert not touch(fold.fit.problem.spans, fold.fit.train.rows, fold.rows)
        trials = [(inner, problem) for number, inner, problem in seen if number == fold.number]
        assert len(trials) == 8
        assert len({inner.test.tobytes() for inner, _ in trials}) == 1
        for (train, test), problem in trials:
            assert not touch(problem.spans, train, test)
            assert not touch(problem.spans, np.append(train, test), fold.rows)
            assert not np.isnan(problem.samples.at(np.append(train, test)).features).any()


def test_a_trading_objective_holds_nothing_through_the_outer_test_block():
    study = tuned(
        {"rule.side": ["long", "short"]},
        {"objective": "total_return", "split": {"kind": "holdout", "test": 0.8}},
        split={"kind": "purged_kfold", "folds": 3},
        rule={"above": 0, "hold": 500},
    )
    problem = pose(study, Data().load(simulated(600)))
    dates = fold_dates(problem)
    # Prices double inside the middle block, while features and labels stay as they were.
    later = pl.int_range(600) > np.median(problem.folds(dates)[1].test)
    jumped = problem.bars.with_columns(pl.col("open", "high", "low", "close") * (1 + later))
    tables = []
    for bars in (problem.bars, jumped):
        with open_workshop(study, problem.market, Work(), Progress()) as shop:
            shop.bench.base = replace(shop.bench.base, market=replace(problem.market, bars=bars))
            tables.append(Tuner(shop).search(*problem.folds(dates)[1], 2).table())
    assert tables[0]["score"].abs().max() > 0
    np.testing.assert_allclose(tables[0]["score"], tables[1]["score"])


def test_each_fold_trades_by_its_own_rule():
    moves = np.random.default_rng(0).normal(0, 0.002, 900) + np.repeat([0.01, -0.01], 450)
    study = tuned(
        {"rule.side": ["long", "short"]}, {"rows": 100}, label={"horizon": 1}, split={"folds": 2}
    )
    chain = chain_of(study, of_closes(100 * np.exp(moves.cumsum())))
    assert [fold.fit.settings["rule.side"] for fold in chain.folds] == ["long", "short"]
    first, second = np.split(chain.orders.position, [len(chain.folds[0].rows)])
    assert ({*first} - {0}, {*second} - {0}) == ({1}, {-1})


def test_a_feature_is_computed_once_for_each_of_its_settings():
    calls = []

    def moved(bars, lag):
        calls.append(lag)
        return bars["close"].pct_change(lag)

    features = [{"kind": "python", "function": moved, "params": {"lag": n}} for n in (1, 2)]
    space = {"features.1.params.lag": [3, 4], "model.penalty": [1, 10, 100]}
    chain_of(tuned(space, features=features), simulated(400))
    assert sorted(calls) == [1, 2, 3, 4]


def test_a_run_keeps_its_choices_and_audits_what_a_trial_can_switch_to(tmp_path):
    (tmp_path / "mine.py").write_text("def peek(bars):\n    return bars['volume'].shift(-1)\n")
    simulated(400).write_csv(tmp_path / "bars.csv")
    (tmp_path / "study.yaml").write_text(
        "data: bars.csv\nmodel: linear\nsplit: {folds: 2}\ntune:\n  search: grid\n  space:\n"
        "    features.0: [{kind: columns, names: [signal]}, {kind: python, function: 'mine:peek'}]"
    )
    study = Study.load(tmp_path / "study.yaml", changes={"tune.space.model.penalty": [1, 9]})
    assert study.supplied_columns(["close", "signal"]) == ("signal",)
    run = study.run()
    assert run.verdict.result == "leak"
    for choice in run.table("tuning").filter(state="chosen").to_dicts():
        name = f"fold-{choice['fold']}" if choice["fold"] else "final"
        stored = json.loads((run.folder / "models" / name / "tuned.json").read_text())
        assert str(stored["model.penalty"]) == choice["model.penalty"]
    assert run.table("tuning")["fold"].unique().sort().to_list() == [0, 1, 2]
    assert "Inner rmse" in run.report.read_text(encoding="utf-8")
    assert Study.load(run.folder / "study.yaml").model_dump() == study.model_dump()


@pytest.mark.parametrize(
    ("tune", "reason"),
    [
        ("space: {data.every: [1d]}", "same bars"),
        ("space: {split.folds: [2]}", "test rows must not depend"),
        ("space: {backtest.fee_bps: [0]}", "costs are not ours"),
        ("space: {seed: [1, 2]}", "luckiest"),
        ("space: {modle.rounds: [1]}", "starts with one of"),
        ("space: {model.round: [1]}", "no option 'round'.*rounds"),
        ("space: {features.9.period: [1]}", "no place '9'"),
        ("space: {model.kind: [linear]}", "whole steps under 'model'"),
        ("space: {model: [linear], model.rounds: [1]}", "part of 'model'"),
        ("space: {model.rounds: [5, -1]}", "cannot be -1.*greater than 0"),
        ("space: {model.rounds: {low: 1.0, high: 9.0}}", "valid integer"),
        ("space: {model.rounds: {low: 9, high: 1}}", "less than 'high'"),
        ("space: {model.rounds: []}", "at least 1"),
        ("space: {model.rounds: 5}", r"list in \[brackets\]"),
        ("space: {label: [direction]}", "classes of the study's own"),
        ("space: {rule.hold: [1]}, objective: rmse", "one rule from another"),
        ("space: {label.horizon: [1]}, objective: rmse", "moves least"),
        ("space: {model.rounds: [1]}, objective: auc", "does not suit"),
        ("space: {model.rounds: {low: 1, high: 9999}}, search: grid", "limit is 2,000"),
        ("space: {model.lambda_l2: {low: 0.1, high: 1}}, search: grid", "cannot cover"),
        ("space: {model.rounds: [1]}, search: grid, trials: 5", "Remove 'trials'"),
        ("space: {model.rounds: [1]}, population: 5", "use search 'genetic'"),
        ("space: {model.rounds: [1]}, search: genetic, elite: 20", "Use 0 to 19"),
    ],
)
def test_a_bad_search_is_refused_on_loading(tune, reason):
    Path("study.yaml").write_text(f"data: bars.csv\ntune: {{{tune}}}")
    with pytest.raises(InputError, match=rf"study\.yaml: tune.*{reason}"):
        Study.load("study.yaml")


def test_too_few_rows_to_tune_on_are_refused():
    with pytest.raises(InputError, match="Too few rows to tune on: fold 1"):
        chain_of(tuned({"model.penalty": [1, 2]}), simulated(120))


def test_holdout_can_leave_a_gap():
    labels = pl.DataFrame({"end": range(100), "known_at": range(15, 115)})
    for share, last in [(0.5, 49), (0.8, 64)]:
        ((train, test),) = Holdout(train=share, test=0.2).split(labels)
        assert (train.tolist(), test.tolist()) == ([*range(last + 1)], [*range(80, 100)])
        assert Spans.of(labels).known[train].max() < test[0]
    with pytest.raises(ValueError, match="more than 1"):
        Holdout(train=0.9, test=0.2)


@pytest.mark.parametrize("name", ["upbit", "binance"])
def test_the_example_runs_on_real_minutes(name, market_data):
    changes = {"tune.search": "random", "tune.trials": 3, "model.trees": 2, "importance": []}
    path = next((market_data / "eth").glob(f"{name}*"))
    run = Study.load("eth-trend-forest", data=path, changes=changes).run()
    assert run.forecasts.height == pytest.approx(0.2 * run.summary["data"]["rows"], rel=0.01)
    assert run.verdict.result in ("no_edge", "inconclusive")


def test_values_that_clash_only_together_fail_as_a_trial():
    space = {"label.min_length": [3, 12], "label.max_length": [8, 15]}
    study = tuned(space, label={"kind": "trend_scan", "max_length": 10}, split="holdout")
    failed = chain_of(study).folds[0].fit.tables["tuning"].filter(state="failed")
    assert failed.select(*space).rows() == [("12", "8")]
    assert "above max_length" in failed["reason"][0]


def test_a_grid_grows_each_forest_once_across_its_batches(monkeypatch):
    grown, original = [], Forest._grow

    def watched(self, train, seed, first):
        grown.extend((self.depth, place) for place in range(first, self.forests))
        return original(self, train, seed, first)

    monkeypatch.setattr(Forest, "_grow", watched)
    space = {"model.forests": [1, 2, 3], "model.depth": [1, 2, 3, 4]}
    study = tuned(space, {"split": {"folds": 1}}, model={"kind": "forest", "trees": 2})
    problem = pose(study, Data().load(BARS))
    search_all(problem)
    assert len(study.tune.batches) > 1
    assert len(grown) == len(set(grown)) == 12


def test_a_genetic_study_runs_from_the_command_line():
    simulated(400).write_csv("bars.csv")
    Path("study.yaml").write_text(
        "data: bars.csv\nmodel: linear\nsplit: holdout\nfeatures: [{kind: returns, lags: [2]}]\n"
        "tune:\n  {search: genetic, population: 5, generations: 4, roulette: classic,\n"
        "   space: {features.0.lags.0: {low: 1, high: 9}, model.penalty: [1, 1000]}}"
    )
    command = [sys.executable, "-m", "outsample", "run", "study.yaml", "--out", "run"]
    subprocess.run(command, check=True, capture_output=True)
    run = Run.load("run")
    assert Study.load("run/study.yaml").tune == Study.load("study.yaml").tune
    final = run.table("tuning").filter(fold=0)
    rmse = final["score"].to_numpy().reshape(4, 5)
    assert (rmse > 0).all()
    choices, _, generations = tuning(run).blocks
    best, mean = generations.views["Final"]["data"]
    assert best["y"] == rmse.min(axis=1).tolist() == sorted(best["y"], reverse=True)
    assert mean["y"] == pytest.approx(rmse.mean(axis=1))
    assert choices.rows[-1][-2] == str(final.n_unique(["features.0.lags.0", "model.penalty"]))
