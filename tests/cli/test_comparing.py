from pathlib import Path

import numpy as np
import polars as pl
import pytest
from markets import simulated
from sklearn.metrics import root_mean_squared_error

from outsample import Study, compare

COMING = pl.col("close").shift(-1) / pl.col("open").shift(-1) - 1


def run(name, seed=0, skill=0.0, rows=slice(None), out=None):
    noise = pl.Series(np.random.default_rng(seed + 100).normal(0, 0.01, 600))
    bars = simulated().with_columns(f=skill * COMING + pl.lit(noise))
    study = Study(
        name=name,
        model={"kind": "given", "column": "f"},
        label={"kind": "forward_return", "horizon": 1},
        rule={"kind": "threshold", "above": 0},
        backtest={"fee_bps": 0, "slippage_bps": 0},
    )
    return study.run(bars[rows], out=out)


def test_figures_are_on_the_common_dates():
    long, short = run("long"), run("short", 1, rows=slice(300, None))
    found = compare([long, short.folder])
    days = short.table("daily")["day"]
    net = long.table("daily").filter(pl.col("day") >= days[0])["net"]
    assert (found.start, found.end) == (days[0], days[-1])
    assert found.table["total_return"].to_list() == pytest.approx(
        [(1 + net).product() - 1, short.summary["backtest"]["total_return"]]
    )
    assert 0 <= found.pbo <= 1


def test_runs_left_out_still_count_and_a_lost_ledger_lowers_nothing():
    runs = [run(f"r{seed}", seed, 0.08) for seed in range(6)]
    two, every = compare(runs[:2]), compare(runs)
    assert two.trials == every.trials == 6
    assert two.table["p_value"].to_list() == every.table["p_value"].to_list()[:2]
    assert two.report != every.report
    Path("runs/ledger.sqlite").unlink()
    forgetful = compare(runs[-2:])
    assert forgetful.trials == 6
    assert (forgetful.table["p_value"] >= pl.Series([r.verdict.p_value for r in runs[-2:]])).all()


def test_the_same_study_twice_is_one_trial():
    runs = [run("same"), run("same")]
    found = compare(runs)
    assert (found.trials, found.pbo) == (1, None)
    assert found.table["p_value"].to_list() == [runs[0].verdict.p_value] * 2
    assert found.table["run"].n_unique() == 2


def test_a_leak_gets_no_p_value_and_inconclusive_stays():
    runs = [run("good", skill=0.25), run("leaky", skill=100), run("brief", rows=slice(8))]
    assert compare(runs).table["result"].to_list() == ["inconclusive", "leak", "inconclusive"]
    found = compare(runs[:2])
    assert found.table["result"].to_list() == ["edge", "leak"]
    assert found.table["p_value"][1] is found.pbo is None


def test_errors_are_on_the_shared_forecasts_and_need_one_label():
    long, short = run("long"), run("short", 1, rows=slice(300, None))
    found = compare([long, short])
    shared = long.forecasts.join(short.forecasts, "time", how="semi").drop_nulls()
    expected = root_mean_squared_error(shared["label"], shared["forecast"])
    own = short.summary["forecast"]["scores"]["rmse"]
    assert found.table["rmse"].to_list() == pytest.approx([expected, own["model"]])
    assert found.errors.baseline == pytest.approx(own["baseline"])
    other = Study(model={"kind": "linear"}, label={"kind": "price"}).run(simulated())
    assert compare([long, short, other]).table["rmse"].null_count() == 3


def test_day_traders_are_set_beside_the_last_close_the_open_to_close_and_their_searches(outsample):
    study = {
        "data": {
            "source": {"kind": "simulated", "periods": 1500, "every": "1h"},
            "calendar": "XNYS",
        },
        "label": {"kind": "price"},
        "model": {"kind": "linear"},
        "split": {"kind": "holdout"},
        "backtest": {"flat_at_close": True},
    }
    tune = {"search": "genetic", "population": 4, "generations": 2, "objective": "rmse"}
    plain = Study(name="plain", **study).run(out="plain")
    bred = Study(name="bred", tune=tune | {"space": {"model.penalty": [1, 10, 100]}}, **study)
    tried = bred.run(out="bred").table("tuning")
    found = compare(["plain", "bred"])
    held = plain.summary["backtest"]["open_to_close_return"]
    assert found.benchmark.figures["total_return"] == pytest.approx(held)
    assert found.benchmark.curve["profit"][-1] == pytest.approx(held)
    rmse = plain.summary["forecast"]["scores"]["rmse"]
    assert (found.table["rmse"][0], found.errors.baseline) == pytest.approx((*rmse.values(),))
    assert found.generations.select("run", "fold", "generation").n_unique() == 4
    assert found.generations["best"].min() == tried["score"].min()
    assert "Genetic search" in found.report.read_text()
    printed = outsample("compare plain bred")[1]
    assert all(text in printed for text in ("RMSE", "Open to close", "The last close"))


def test_the_command_takes_a_glob_and_prints_names_as_text(outsample):
    run("[red]a\x1b[2J\nb"), run("plain", 1)
    for _ in range(2):
        code, out, _ = outsample("compare " + " ".join(map(str, Path("runs").iterdir())))
        assert code == 0
    assert "[red]a?[2J b" in out
    assert Path(out.split("Report: ")[1].strip()).stat().st_size


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("early", "two or more"),
        ("early ./early", "two or more"),
        ("early late", "no test dates in common"),
        ("early runs", "runs is not a finished run"),
        ("early whole --out early/report.html", "part of a run"),
        ("early whole --out runs/ledger.sqlite", "no page"),
    ],
)
def test_bad_input(outsample, line, cause):
    for name, rows in {"early": slice(200), "late": slice(300, None), "whole": slice(None)}.items():
        run(name, rows=rows, out=name)
    code, _, error = outsample(f"compare {line}")
    assert code == 2
    assert cause in error
    assert not list(Path("runs").glob("*.html"))
