"""What a comparison shows beside the runs' returns: errors, a benchmark and searches."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from outsample.core.bars import change, floats
from outsample.evidence.scores import errors
from outsample.study.run import Run
from outsample.study.trial import Trial

KEYS = ("symbol", "time")


@dataclass(frozen=True)
class Errors:
    """Root mean squared errors, on the forecasts that all the runs made of one label."""

    by_run: dict[str, float]
    baseline: float
    """That of the last close, or of no change."""
    of_price: bool
    rows: int

    @classmethod
    def of(cls, runs: Mapping[str, Run]) -> Self | None:
        """None unless two or more runs forecast amounts, and all of those have the same labels."""
        amounts = {n: run for n, run in runs.items() if run.summary["forecast"]["kind"] == "value"}
        if len(amounts) < 2:
            return None
        first, *others = amounts.values()
        shared = _own_forecasts(first).rename({"forecast": "0"})
        for place, run in enumerate(others, 1):
            own = _own_forecasts(run).select(
                *KEYS, pl.col("forecast").alias(str(place)), own="label"
            )
            shared = shared.join(own, KEYS, maintain_order="left")
            if shared.is_empty() or not np.allclose(shared["label"], shared["own"], 1e-9, 1e-12):
                return None
            shared = shared.drop("own")
        label, priced = floats(shared["label"]), "baseline" in shared.columns
        by_run = {n: errors(label, floats(shared[str(i)]))["rmse"] for i, n in enumerate(amounts)}
        naive = floats(shared["baseline"]) if priced else 0 * label
        return cls(by_run, errors(label, naive)["rmse"], priced, shared.height)


def open_to_close(run: Run) -> Trial | None:
    """Holding the run's market from each open to each close, in the shape of a trial."""
    curves = run.table("curves")
    if curves is None or "open_to_close" not in curves.columns:
        return None
    held = pl.col("open_to_close")
    closing = curves.group_by(pl.col("time").dt.date(), maintain_order=True).agg(held.last())
    before = held.shift(fill_value=curves["equity"][0])  # Nothing is traded in the first bar.
    net = closing.select(change(before, held).fill_null(0)).to_series()
    return replace(Trial.of_run(run), net=floats(net))


def generations(runs: Mapping[str, Run]) -> pl.DataFrame | None:
    """`run, objective, fold, generation, best, mean` for the runs with a genetic search."""
    found = []
    for name, run in runs.items():
        trials = run.table("tuning")
        if trials is not None and "generation" in trials.columns:
            own = trials.select(
                pl.lit(name).alias("run"),
                *("objective", "fold", "generation"),
                best="generation_best",
                mean="generation_mean",
            )
            found.append(own.unique(maintain_order=True))
    return pl.concat(found, how="vertical_relaxed") if found else None


def _own_forecasts(run: Run) -> pl.DataFrame:
    """The scored forecasts: those of the first path, at the label's own step."""
    forecasts, step = replace(run).forecasts, pl.col("step")  # A copy, so that no run keeps them.
    if "path" in forecasts.columns:
        forecasts = forecasts.filter(path=1)
    if "step" in forecasts.columns:
        forecasts = forecasts.filter(step == step.max().over("fold"))
    return forecasts.select(*KEYS, "^(label|forecast|baseline)$").drop_nulls()
