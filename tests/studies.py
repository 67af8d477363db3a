"""Studies for the tests of where and when work is done."""

from pathlib import Path

from polars.testing import assert_frame_equal

from outsample import Study

SOURCE = {"kind": "simulated", "periods": 700, "symbols": 3, "edge": 2}
SEARCH = {"search": "tpe", "trials": 12, "split": {"folds": 2}}
KINDS = {
    "tuned": {
        "features": [{"kind": "returns", "lags": [1]}, {"kind": "python", "function": "mine:move"}],
        "model": "linear",
        "tune": SEARCH
        | {"space": {"features.1.params.lag": [2, 3, 5], "label.horizon": [1, 2, 3]}},
    },
    "per_symbol": {
        "features": [{"kind": "cross_asset", "lags": [2, 5]}],
        "model": {"kind": "lightgbm", "scope": "per_symbol", "monitor": "sharpe", "rounds": 8},
        "importance": ["mda"],
    },
    "forest": {"label": "direction", "model": {"kind": "forest", "trees": 10}},
    "network": {"model": {"kind": "tft", "hidden": 4, "window": 5, "steps": 5, "device": "cpu"}},
}


def study(kind, **changes):
    if not Path("mine.py").exists():
        write_feature("bars['close'].pct_change(lag)")
    return Study(**{"data": {"source": SOURCE}, "split": {"folds": 3}} | KINDS[kind] | changes)


def write_feature(expression):
    Path("mine.py").write_text(f"def move(bars, lag=2):\n    return {expression}\n")


def assert_same(run, other):
    assert_frame_equal(run.forecasts, other.forecasts, check_exact=True)
    assert_frame_equal(run.trades, other.trades, check_exact=True)
    assert run.summary["trial"] == other.summary["trial"]
    for path in (run.folder / "tables").iterdir():
        assert_frame_equal(run.table(path.stem), other.table(path.stem))
    files = [{*each.summary["files"]} for each in (run, other)]
    assert files[0] == files[1]


def run_in(folder, environment, started):
    """For a process that may be killed."""
    import os

    os.chdir(folder)
    os.environ.update(environment)
    study("tuned").run(progress=lambda *_: started.set(), jobs=1)
