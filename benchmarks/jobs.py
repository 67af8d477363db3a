"""Many small fits on two cores and on one: a whole command each, with nothing cached."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import polars as pl
import yaml

from benchmarks import Timing


def run(quick: bool) -> list[Timing]:
    space = {
        "model.num_leaves": [4, 8, 16, 32],
        "model.min_data_in_leaf": [10, 20, 40, 80],
        "model.learning_rate": [0.01, 0.02, 0.04, 0.08],
        "model.lambda_l2": [1, 10] if quick else [0.1, 1, 3, 10, 30, 100],
    }
    study = {
        "data": {"source": {"kind": "simulated", "periods": 10_000, "edge": 2}},
        "label": {"horizon": 1},
        "tune": {"search": "grid", "space": space, "prune": False},
    }
    with TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("study.yaml").write_text(yaml.safe_dump(study))

        def seconds(out: str, *options: str) -> float:
            command = [sys.executable, "-m", "outsample", "run", "study.yaml", "--out", out]
            began = perf_counter()
            subprocess.run([*command, *options], cwd=folder, capture_output=True, check=True)
            return perf_counter() - began

        seconds("compiled", "--no-cache", "--set", "tune=null")
        two, one = (seconds(jobs, "--no-cache", "--jobs", jobs) for jobs in "21")
        forecasts = [pl.read_parquet(folder / jobs / "forecasts.parquet") for jobs in "21"]
    assert forecasts[0].equals(forecasts[1]), "The forecasts differ."
    return [Timing("jobs", "one core", two, one)]
