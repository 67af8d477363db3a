"""What believing a verdict costs: the built-in audit, and a ledger of 500 trials.

The peer is Outsample itself, running the same study without them.
"""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks import Timing, best_time
from outsample import Study
from outsample.study.ledger import record
from outsample.study.trial import Trial


def spread(bars: pl.DataFrame) -> pl.Series:
    return ((bars["high"] - bars["low"]) / bars["close"]).rolling_mean(20)


def run(quick: bool) -> list[Timing]:
    sizes = {"daily": {"periods": 5000}, "minutes": {"periods": 200_000, "every": "1m"}}
    features = [
        {"kind": "returns"},
        {"kind": "indicator", "name": "rsi"},
        {"kind": "columns", "names": ["signal"]},
        {"kind": "python", "function": spread},
    ]
    timings = []
    with TemporaryDirectory() as folder, patch.dict(os.environ):
        os.environ["OUTSAMPLE_LEDGER"] = str(ledger := Path(folder) / "ledger.sqlite")
        places = (Path(folder) / str(number) for number in range(1000))
        for name, size in list(sizes.items())[:: 2 if quick else -1]:
            study = Study(data={"source": {"kind": "simulated", **size}}, features=features)

            def job(study=study):
                return study.run(out=next(places), cache=False)

            audited = job()
            with patch("outsample.study.learning.audit_supplied", return_value=[]):
                assert job().verdict == audited.verdict
                bare = best_time(job)
            timings.append(Timing(f"audit, {name}", "no audit", best_time(job), bare))

        trial, rng = Trial.of_run(audited), np.random.default_rng(0)
        for number in range(499):
            net, timing = rng.normal(0, 0.01, (2, len(trial.days)))
            record(replace(trial, id=str(number), net=net, timing=timing), ledger)
        assert job().summary["trials"] >= 500
        return [*timings, Timing("500 trials", "one trial", best_time(job, 3), timings[-1].ours_s)]
