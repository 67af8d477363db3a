import errno
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from studies import SEARCH, SOURCE, assert_same, run_in, study, write_feature

from outsample import InputError, Run, Study
from outsample.models import LightGBM, Linear, Sklearn
from outsample.study.fit_tasks import FitTask
from outsample.study.trial_tasks import TrialTask

pytestmark = pytest.mark.work


@pytest.fixture
def made(monkeypatch):
    """Runs a study, and gives the number of fits and trials that it had to make."""
    calls = []
    for task in (FitTask, TrialTask):
        call = task.__call__
        monkeypatch.setattr(task, "__call__", lambda *a, call=call: calls.append(1) or call(*a))

    def count(plan, **options):
        calls.clear()
        count.run = plan.run(jobs=1, **options)
        return len(calls)

    return count


@pytest.mark.parametrize("kind", ["tuned", "per_symbol", "forest"])
def test_a_second_run_fits_nothing_and_gives_the_same(kind, made):
    assert made(study(kind)) >= 4
    first = made.run
    assert made(study(kind, name="other")) == 0
    assert_same(made.run, first)
    assert made.run.summary["files"].keys() == first.summary["files"].keys()
    assert made(study(kind), cache=False) >= 4


TRADING = [{"rule": {"side": "long"}}, {"backtest": {"fee_bps": 1, "flat_at_close": True}}]


@pytest.mark.parametrize("change", TRADING)
def test_the_rule_and_costs_refit_only_what_a_trading_score_chose(change, made):
    made(study("tuned"))
    assert made(study("tuned", **change)) == 0
    assert_same(made.run, study("tuned", **change).run(jobs=1, cache=False))
    made(study("per_symbol"))
    assert made(study("per_symbol", **change)) == 12
    tune = SEARCH | {"space": {"model.penalty": [1, 1e4]}, "objective": "sharpe"}
    made(study("tuned", tune=tune))
    assert made(study("tuned", tune=tune, **change)) >= 8


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"label": {"kind": "direction", "horizon": 4}},
        {"features": [{"kind": "returns"}]},
        {"transforms": "min_max"},
        {"weights": "uniqueness"},
        {"select": "sequential"},
        {"importance": ["mda"]},
        {"split": {"folds": 3, "validation": 0.3}},
        {"model": {"kind": "forest", "trees": 11}},
        {"data": {"source": SOURCE | {"seed": 5}}},
        {"data": {"source": SOURCE, "fill": 2}},
    ],
)
def test_whatever_decides_a_fit_is_in_its_key(change, made):
    made(study("forest"))
    assert made(study("forest", **change)) == 4


def test_the_users_code_is_in_the_key_with_all_that_it_reads(made):
    Path("scale.txt").write_text("1")
    write_feature("bars['close'].pct_change(lag) ** int(open('scale.txt').read())")
    plan = study("tuned", tune=None)
    assert [made(plan), made(plan)] == [4, 0]
    Path("scale.txt").write_text("2")
    assert made(plan) == 4
    write_feature("bars['close'].pct_change(lag + (lag == 3))")
    made(study("tuned"))
    write_feature("bars['close'].pct_change(lag + 9 * (lag == 3))")
    assert made(study("tuned")) > 0
    assert_same(made.run, study("tuned").run(jobs=1, cache=False))


def test_an_estimator_of_the_users_own_is_never_taken_from_the_cache(made):
    class Mine(Ridge):
        pass

    for estimator, again in ((Ridge(), 0), (Mine(), 2)):
        plan = Study(data={"source": SOURCE}, model=Sklearn(estimator=estimator), split="holdout")
        assert [made(plan), made(plan)] == [2, again]


def test_a_runs_own_study_file_finds_its_fits(made):
    made(study("per_symbol"))
    assert made(Study.load(made.run.folder / "study.yaml")) == 0


def test_features_that_print_alike_are_told_apart():
    def move(bars, lags):
        return bars["close"].pct_change(int(lags[750]))

    lags = [np.insert(np.ones(1500), 750, lag) for lag in (-1, 1)]
    for feature in (
        lambda own: {"function": partial(move, lags=own)},
        lambda own: {"function": move, "params": {"lags": own}},
    ):
        features = [{"kind": "python"} | feature(own) for own in lags]
        assert study("forest", features=features).run().verdict.result == "leak"


def test_other_software_takes_nothing_from_the_cache(made, monkeypatch):
    made(study("forest"))
    monkeypatch.setattr("outsample.work.store.software", lambda: {"numpy": "1"})
    assert made(study("forest")) == 4


def test_after_ctrl_c_it_goes_on_from_the_last_symbol(made, monkeypatch):
    boosted, boost = [], LightGBM._boost

    def interrupted(*given):
        if len(boosted) == 5:
            raise KeyboardInterrupt
        return boosted.append(1) or boost(*given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(LightGBM, "_boost", interrupted)
        made(study("per_symbol"))
    assert made(study("per_symbol")) == 12 - 5


def test_a_full_disk_loses_nothing_that_was_kept(made, monkeypatch):
    replace, written = Path.replace, []

    def filling(self, target):
        if len(written) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return written.append(1) or replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", filling)
        patch.setattr(Path, "rename", filling)
        with pytest.raises((OSError, InputError), match="No space"):
            made(study("forest"))
    assert [path.name for path in Path("runs").iterdir()] == ["ledger.sqlite"]
    assert made(study("forest")) == 2


def test_a_damaged_entry_is_made_again(made):
    made(study("forest"))
    first, entries = made.run, sorted(Path("cache/fits").iterdir())
    whole = [entry.read_bytes() for entry in entries]
    entries[0].write_bytes(whole[0][:-100])
    entries[1].write_bytes(whole[1][:500] + bytes(64) + whole[1][564:])
    entries[2].write_bytes(b"")
    assert made(study("forest")) == 3
    assert_same(made.run, first)


def test_a_failed_trial_is_tried_again(made, monkeypatch):
    fit = Linear.fit

    def failing(self, *given):
        if self.penalty == 2:
            raise InputError("The GPU ran out of memory.")
        return fit(self, *given)

    plan = study("tuned", tune={"search": "grid", "space": {"model.penalty": [1, 2]}})
    with monkeypatch.context() as patch:
        patch.setattr(Linear, "fit", failing)
        made(plan)
    made(plan)
    assert "failed" not in made.run.table("tuning")["state"]


def test_the_cache_keeps_to_its_limit_and_can_be_cleared(made, monkeypatch, outsample):
    def size():
        return sum(path.stat().st_size for path in Path("cache/fits").iterdir())

    Path("cache/downloads").mkdir(parents=True)
    Path("cache/downloads/old").write_bytes(bytes(10**6))
    made(study("forest"))
    monkeypatch.setenv("OUTSAMPLE_CACHE_LIMIT", str((limit := 2.5 * size()) / 1e9))
    for seed in (2, 3, 4):
        assert made(study("forest")) == 0  # in use, and so kept
        made(study("forest", seed=seed))
        assert size() <= limit
    assert made(study("forest", seed=2)) > 0
    assert outsample("cache --clear")[0] == 0
    assert size() == 0
    assert Path("cache/downloads/old").exists()
    monkeypatch.setenv("OUTSAMPLE_CACHE_LIMIT", "lots")
    assert "gigabytes" in outsample("cache")[2]


def test_killed_at_twenty_moments_it_ends_the_same(tmp_path):
    context = get_context("forkserver")
    context.set_forkserver_preload(["studies", "sklearn.linear_model", "optuna", "numba"])

    def run_for(seconds, cache):
        started = context.Event()
        given = tmp_path, {"OUTSAMPLE_CACHE": str(tmp_path / cache)}, started
        (process := context.Process(target=run_in, args=given)).start()
        assert started.wait(120)
        began = time.perf_counter()
        process.join(seconds)
        process.kill()
        process.join()
        return time.perf_counter() - began, process.exitcode

    expected = study("tuned").run(jobs=1, cache=False, out="expected")
    whole, code = run_for(300, "whole")
    assert code == 0
    rng, killed, round_ = np.random.default_rng(0), 0, 0
    while killed < 20:
        code = run_for(rng.uniform(0, whole), f"round-{round_}")[1]
        assert code in (0, -9)
        killed, round_ = killed + bool(code), round_ + (not code)
    assert run_for(300, f"round-{round_}")[1] == 0
    finished = [path for path in Path("runs").iterdir() if path.is_dir() and path.name[0] != "."]
    assert len(finished) >= round_ + 2
    for folder in finished:
        assert_same(run := Run.load(folder), expected)
        assert run.summary["trials"] == 1
        assert run.report.stat().st_size > 0
