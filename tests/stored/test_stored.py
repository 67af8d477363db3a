"""Runs of format 1 keep opening, and damaged or untrusted ones are refused."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import skops.io
from markets import simulated
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_files
from sklearn.preprocessing import FunctionTransformer

from outsample import InputError, Run, Study, compare, predict
from outsample.models import Forest, LightGBM, Linear, PerSymbol
from outsample.models.storing import load_estimator
from outsample.study.ledger import search_of
from outsample.study.trial import Trial

STORED = Path(__file__).parent / "format-1"
PREDICTED = json.loads((STORED / "predicted.json").read_text())


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("OUTSAMPLE_LEDGER", "ledger.sqlite")


@pytest.mark.parametrize("name", PREDICTED)
def test_a_stored_run_opens_and_predicts(name):
    run = Run.load(name)
    assert run.equity["equity"][-1] == pytest.approx(run.summary["backtest"]["final_equity"])
    assert run.trades.height == run.summary["backtest"]["trades"]
    assert all(run.table(path.stem) is not None for path in Path(name, "tables").iterdir())
    assert Study.load(f"{name}/study.yaml").name == name

    history = predict(run, "newer.parquet").history
    assert history["forecast"].to_list() == pytest.approx(PREDICTED[name]["forecast"], rel=1e-6)
    assert history["position"].to_list() == PREDICTED[name]["position"]
    tested = run.forecasts.group_by("symbol", "time", maintain_order=True).last()
    again = predict(run, fit="fold-1", since=tested["time"].min()).history
    assert again["forecast"].to_list() == pytest.approx(tested["forecast"].to_list(), rel=1e-6)


def test_the_stored_ledger_counts_its_trials():
    trials = [Trial.of_run(Run.load(name)) for name in PREDICTED]
    found = {trial.id: trial for trial in search_of(trials[:1], Path("ledger.sqlite"))}
    assert all(np.array_equal(found[trial.id].net, trial.net) for trial in trials)
    another = Study(model="linear", split="holdout").run(pl.read_parquet("linear/bars.parquet"))
    assert another.summary["trials"] == len(PREDICTED) + 1
    assert compare(list(PREDICTED)).report.is_file()


def rewrite_summary(change):
    path = Path("linear/summary.json")
    path.write_text(json.dumps(change(json.loads(path.read_bytes()))))


def test_a_newer_format_is_refused(outsample):
    rewrite_summary(lambda _: {"format": 2})
    code, _, err = outsample("predict linear")
    assert (code, "newer Outsample" in err) == (2, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda _: [],
        lambda summary: summary | {"format": "one"},
        lambda summary: summary | {"verdict": {}},
        lambda summary: summary | {"files": None},
        lambda summary: summary | {"data": {"symbols": ["SIM1"]}},
    ],
)
def test_a_summary_of_the_wrong_shape_is_refused(change):
    rewrite_summary(change)
    with pytest.raises(InputError, match=r"summary\.json is damaged"):
        predict("linear")


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("spoil", [halve, flip_a_bit, Path.unlink])
@pytest.mark.parametrize("name", PREDICTED)
def test_each_file_that_predict_loads_is_checked(name, spoil):
    files = [path for path in Path(name, "models/final").glob("**/*") if path.is_file()]
    assert len(files) >= 3
    for path in (Path(name, "study.yaml"), *files):
        spoil(path)
        with pytest.raises(InputError, match=f"{path.name} (is missing|has been changed)"):
            predict(name, "newer.parquet")
        shutil.copy(STORED / path, path)


@pytest.mark.parametrize("spoil", [halve, Path.unlink])
@pytest.mark.parametrize(
    ("file", "part"),
    [
        ("summary.json", "summary"),
        ("forecasts.parquet", "forecasts"),
        ("equity.parquet", "equity"),
        ("tables/trades.parquet", "trades"),
    ],
)
def test_a_damaged_result_is_refused(file, part, spoil):
    spoil(path := Path("linear", file))
    with pytest.raises(InputError, match=path.name):
        getattr(Run.load("linear"), part)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "cannot be used"),
        ("UPDATE trials SET net = x'010203'", "cannot be used"),
        ("UPDATE trials SET net = zeroblob(8)", "is damaged"),
        ("PRAGMA user_version = 2", "newer Outsample"),
    ],
)
def test_a_damaged_or_newer_ledger_is_refused(change, message):
    path = Path("ledger.sqlite")
    if change is None:
        halve(path)
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as ledger:
            ledger.execute(change)
    with pytest.raises(InputError, match=message):
        search_of([Trial.of_run(Run.load("linear"))], path)


@pytest.mark.parametrize(
    ("array", "place", "value"),
    [("roots", 0, 10**6), ("roots", 0, -1), ("links", (0, 0), 3), ("links", (0, 0), -2),
     ("links", (0, 1), 0), ("links", (0, 1), 2**31 - 1), ("cuts", None, None)],
)  # fmt: skip
def test_a_forest_that_cannot_be_walked_is_refused(array, place, value):
    folder = Path("forest/models/final")
    with np.load(folder / "forest.npz") as stored:
        arrays, key = dict(stored), f"0.0.{array}"
    if place is None:
        arrays[key] = arrays[key][:-1]
    else:
        arrays[key][place] = value
    np.savez(folder / "forest.npz", **arrays)
    with pytest.raises(InputError, match="cannot be walked"):
        Forest().load(folder)


def test_a_model_loaded_alone_is_checked_too():
    folder = Path("lightgbm/models/final")
    halve(folder / "1-SIM1/lightgbm.txt")
    with pytest.raises(InputError, match="cut short"):
        LightGBM().load(folder / "1-SIM1")
    with pytest.raises(InputError, match="missing or damaged"):
        Linear().load(folder)
    (folder / "symbols.json").write_text('{"SIM2": "../fold-1/2-SIM2"}')
    with pytest.raises(InputError, match="not its own"):
        PerSymbol.load(LightGBM(), folder, {"SIM2": range(1)})


class Mean(RegressorMixin, BaseEstimator):
    def fit(self, features, labels):
        self.mean_ = float(labels.mean())
        return self

    def predict(self, features):
        return np.full(len(features), self.mean_)


def test_a_foreign_estimator_loads_only_once_trusted(outsample):
    name = f"{__name__}.Mean"
    Study(model={"kind": "sklearn", "estimator": name}).run(simulated(300), out="mine")
    code, out, err = outsample("predict mine")
    assert (code, out) == (2, "")
    assert f"would run their code: {name}. If you trust them, name each with --trust" in err
    assert outsample(f"predict mine --trust {name}")[0] == 0


@pytest.mark.parametrize("function", [shutil.which, load_files])
def test_a_function_inside_an_estimator_is_not_trusted(function):
    skops.io.dump(FunctionTransformer(function), path := Path("estimator.skops"))
    with pytest.raises(InputError, match=function.__name__):
        load_estimator(path)
