"""python -m benchmarks._everything [commands|steps]: what has no peer, at two sizes.

Commands are timed as whole processes with an empty cache. Steps are timed through Python, as the
seconds of a whole study in which only that step differs from a linear model on the defaults.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from outsample import Study
from outsample.data import Simulated

NETWORK = {"epochs": 1, "device": "cpu"}
STEPS = {
    "features": [
        *("returns", "volume_change", "range", "open_to_close", "ulcer", "deviation", "relative"),
        *("cross_asset", "rank"),
        {"kind": "calendar", "ahead": 1},
        {"kind": "indicator", "name": "macd"},
        {"kind": "columns", "names": ["signal"]},
        {"kind": "python", "function": lambda bars: bars["close"].pct_change()},
    ],
    "label": [
        *("direction", "price", "local_extrema", "trend_scan", "triple_barrier", "residual_return"),
        *({"kind": kind, "ahead": 5} for kind in ("momentum", "moving_average")),
    ],
    "split": ["holdout", "purged_kfold", "combinatorial"],
    "transforms": ["difference", "robust", "min_max"],
    "weights": ["uniqueness", "age"],
    "select": ["recursive", "sequential"],
    "importance": [["mda"], ["shap"]],
    "rule": ["periodic", "streak", "rank"],
    "tune": [{"space": {"model.penalty": [1, 10], "label.horizon": [1, 5]}, "search": "grid"}],
    "model": [
        *("linear", "lightgbm", "forest", "svm"),
        {"kind": "lightgbm", "scope": "per_symbol"},
        {"kind": "lightgbm", "monitor": "sharpe"},
        {"kind": "sklearn", "estimator": "sklearn.linear_model.Ridge"},
        *({"kind": kind} | NETWORK for kind in ("lstm", "attention_lstm", "sequence_lstm", "tft")),
    ],
}
COMMANDS = (
    "--help",
    "demo --out demo",
    "bars bars.csv --every 1h --out hours.parquet",
    "init bars.csv --out starter.yaml",
    "run study.yaml --out a",
    "run study.yaml --out b --set backtest.fee_bps=1",
    "compare a b",
    "predict a",
    "audit study.yaml",
)


def _minutes(rows: int, symbols: int = 1):
    market = Simulated(periods=rows // symbols, symbols=symbols, every="1m", weekdays=False, seed=7)
    return market.bars()


def _commands(rows: int) -> Iterator[tuple[str, str]]:
    _minutes(rows).drop("signal").write_csv("bars.csv")
    Path("study.yaml").write_text("{data: bars.csv, rule: {above: 0}}")
    for line in COMMANDS:
        began = perf_counter()
        command = [sys.executable, "-m", "outsample", *line.split()]
        subprocess.run(command, capture_output=True, check=True)
        yield line, f"{perf_counter() - began:.2f} s"


def _steps(rows: int) -> Iterator[tuple[str, str]]:
    bars = _minutes(rows, symbols=4)
    for section, steps in STEPS.items():
        for step in steps:
            given = step
            if section == "features":
                given = [{"kind": step} if isinstance(step, str) else step]
            study, began = Study(**{"model": "linear", section: given}), perf_counter()
            seconds = study.run(bars, cache=False).summary["timings"]
            slowest = max(seconds, key=seconds.get)
            name = f"{section}: {step}"[:70]
            yield name, f"{perf_counter() - began:.2f} s ({slowest} {seconds[slowest]:.2f})"


def main() -> None:
    jobs = {"commands": (_commands, 100_000), "steps": (_steps, 20_000)}
    for name in sys.argv[1:] or jobs:
        job, usual = jobs[name]
        for rows in (usual, 10 * usual):
            with TemporaryDirectory() as folder:
                os.chdir(folder)
                os.environ["OUTSAMPLE_CACHE"] = folder
                for what, seconds in job(rows):
                    print(f"{rows:>9,} bars  {what:<72}{seconds}", flush=True)
                os.chdir("..")


if __name__ == "__main__":
    main()
