"""Runs side by side on their common dates, corrected for how many were tried."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outsample.core.errors import InputError
from outsample.evidence.overfitting import overfitting_probability
from outsample.evidence.significance import p_values
from outsample.evidence.verdict import FEWEST_DAYS, LEVEL, Result
from outsample.study.contrast import Errors, generations, open_to_close
from outsample.study.ledger import search_of
from outsample.study.run import Run
from outsample.study.trial import Trial, side_by_side
from outsample.study.weighing import annual_sharpe

FIGURES = {"p_value": pl.Float64, "sharpe": pl.Float64, "rmse": pl.Float64}


@dataclass(frozen=True)
class Benchmark:
    """Holding from each open to each close, on the common dates."""

    run: str
    """The run whose market it holds."""
    figures: dict[str, Any]
    """`total_return, sharpe, max_drawdown, days`."""
    curve: pl.DataFrame = field(repr=False)


@dataclass(frozen=True)
class Comparison:
    """What `compare` found."""

    table: pl.DataFrame
    """`run, folder, result, p_value, total_return, sharpe, max_drawdown, days, rmse`, as given."""
    curves: pl.DataFrame = field(repr=False)
    """`run, day, profit`: the net return since `start`."""
    start: date
    end: date
    trials: int
    """How many studies the p-values allow for, the ledger's included."""
    pbo: float | None
    """The probability of backtest overfitting, among the compared runs that did not leak."""
    errors: Errors | None = None
    benchmark: Benchmark | None = None
    generations: pl.DataFrame | None = field(default=None, repr=False)
    """`run, objective, fold, generation, best, mean`, where runs used the genetic search."""
    report: Path | None = None


def compare_runs(runs: Sequence[Run], ledger: Path) -> Comparison:
    runs = list({run.folder.resolve(): run for run in runs}.values())
    if len(runs) < 2:
        raise InputError(f"A comparison needs two or more different run folders, not {len(runs)}.")
    trials = [Trial.of_run(run) for run in runs]
    first, last = _common_span(runs, trials)
    distinct = list({trial.id: trial for trial in trials}.values())
    search = search_of(distinct, ledger)
    common = [cut for trial in search if len((cut := _between(trial, first, last)).days)]
    # The choice of runs sets the dates, so it must not be a way to pick a lucky stretch.
    on_own_dates, on_common_dates = (_corrected(s, len(distinct)) for s in (search, common))
    named = dict(zip(_labels(runs), runs, strict=True))
    rows, curves, errors = [], [], Errors.of(named)
    for (label, run), trial in zip(named.items(), trials, strict=True):
        cut = _between(trial, first, last)
        # The run's own p-value remembers its rivals, even if this ledger does not.
        p_value = max(on_own_dates[trial.id], on_common_dates[trial.id], run.verdict.p_value or 0)
        curves.append(_curve(label, cut))
        rows.append(
            {"run": label, "folder": str(run.folder)}
            | _judged(run, cut, p_value)
            | {"rmse": errors.by_run.get(label) if errors else None}
        )
    leaked = {trial.id for trial in trials if trial.leaked}
    honest = [trial for trial in common[: len(distinct)] if trial.id not in leaked]
    pbo = overfitting_probability(np.nan_to_num(side_by_side(honest, "net"))) if honest else None
    counted = max(len(search), *(run.summary["trials"] for run in runs))
    table = pl.DataFrame(rows, schema_overrides=FIGURES)
    beside = errors, _benchmark(named, first, last), generations(named)
    return Comparison(table, pl.concat(curves), _date(first), _date(last), counted, pbo, *beside)


def page_path(out: Path | None) -> Path:
    """Where the page goes: `out`, or a new file that no other comparison can also take."""
    if out is not None:
        is_page = out.is_file() and out.suffix.lower() in (".html", ".htm")
        if out.exists() and (not is_page or (out.parent / "summary.json").exists()):
            raise InputError(f"{out} is no page, or is part of a run. Name a new .html file.")
        out.parent.mkdir(parents=True, exist_ok=True)
        return out.absolute()
    Path("runs").mkdir(exist_ok=True)
    stem = f"compare-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    for copy in count(1):
        path = Path("runs", f"{stem}.html" if copy == 1 else f"{stem}-{copy}.html")
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path.absolute()
    raise AssertionError


def _common_span(runs: Sequence[Run], trials: Sequence[Trial]) -> tuple[int, int]:
    """A span, not a set of days: a market that trades at weekends keeps those returns."""
    first, last = max(int(t.days[0]) for t in trials), min(int(t.days[-1]) for t in trials)
    if all(len(_between(trial, first, last).days) for trial in trials):
        return first, last
    spans = "; ".join(
        f"{run.folder} was tested from {_date(trial.days[0])} to {_date(trial.days[-1])}"
        for run, trial in zip(runs, trials, strict=True)
        if trial.days[0] == first or trial.days[-1] == last
    )
    raise InputError(f"The runs have no test dates in common: {spans}. Compare runs that overlap.")


def _between(trial: Trial, first: int, last: int) -> Trial:
    kept = (trial.days >= first) & (trial.days <= last)
    return replace(trial, days=trial.days[kept], net=trial.net[kept], timing=trial.timing[kept])


def _corrected(search: Sequence[Trial], wanted: int) -> dict[str, float]:
    """The verdict's p-value for each of the first `wanted` trials, by id."""
    net, timing = side_by_side(search, "net"), side_by_side(search, "timing")
    lengths = [len(trial.days) for trial in search[:wanted]]
    found = {days: np.maximum(p_values(net, days), p_values(timing, days)) for days in set(lengths)}
    return {search[place].id: float(found[days][place]) for place, days in enumerate(lengths)}


def _labels(runs: Sequence[Run]) -> list[str]:
    """Each run's name, or its folder where the name is shared. Numbers settle any other tie."""
    names = Counter(run.summary["name"] for run in runs)
    labels = [r.summary["name"] if names[r.summary["name"]] == 1 else r.folder.name for r in runs]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{number}. {label}" for number, label in enumerate(labels, 1)]


def _curve(label: str, trial: Trial) -> pl.DataFrame:
    day = pl.Series(trial.days).cast(pl.Date)
    return pl.DataFrame({"run": label, "day": day, "profit": np.cumprod(1 + trial.net) - 1})


def _benchmark(runs: dict[str, Run], first: int, last: int) -> Benchmark | None:
    for label, run in runs.items():
        if held := open_to_close(run):
            cut = _between(held, first, last)
            return Benchmark(label, _figures(cut), _curve(label, cut).drop("run"))
    return None


def _judged(run: Run, trial: Trial, p_value: float) -> dict[str, Any]:
    figures = _figures(trial)
    result: Result = run.verdict.result
    # A comparison can take an edge away, and never grants one.
    if result == "edge" and len(trial.days) < FEWEST_DAYS:
        result = "inconclusive"
    elif result == "edge" and (p_value > LEVEL or figures["total_return"] <= 0):
        result = "no_edge"
    return {"result": result, "p_value": None if trial.leaked else p_value} | figures


def _figures(trial: Trial) -> dict[str, Any]:
    growth = np.cumprod(np.append(1, 1 + trial.net))
    return {
        "total_return": float(growth[-1] - 1),
        "sharpe": annual_sharpe(trial),
        "max_drawdown": float(np.min(growth / np.maximum.accumulate(growth)) - 1),
        "days": len(trial.days),
    }


def _date(day: int) -> date:
    return date.fromordinal(date(1970, 1, 1).toordinal() + int(day))
