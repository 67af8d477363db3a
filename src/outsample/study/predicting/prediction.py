"""From a run and newer data to each symbol's forecast and position."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import TypeAdapter, ValidationError

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.bars import symbol_edges, ticks
from outsample.core.errors import InputError
from outsample.core.wording import named
from outsample.data import Market
from outsample.data.moments import Moment, instant
from outsample.evidence.verdict import Verdict
from outsample.study.predicting.doubts import doubts
from outsample.study.predicting.forecaster import Forecaster
from outsample.study.predicting.newer import Studied, overdue, read_newer
from outsample.study.predicting.positions import has_memory, replay
from outsample.study.predicting.warm_up import shortfall, too_short
from outsample.study.problem import Problem
from outsample.study.run import Run
from outsample.study.stated import stated_values, steps_ahead


@dataclass(frozen=True)
class Prediction:
    """In each table, `time` and `end` are the deciding bar's."""

    latest: pl.DataFrame
    """For each symbol, the forecast at its last bar and the position to hold from the next open."""
    steps: pl.DataFrame
    """That forecast at each step ahead that the model gives."""
    history: pl.DataFrame
    """The forecast and the position at every bar from `since`."""
    since: datetime
    """The bar at which the rule started, with nothing held."""
    verdict: Verdict
    """The run's."""
    notes: tuple[str, ...]


def predict(
    run: Run | str | Path,
    data: Any = None,
    *,
    since: date | str | None = None,
    now: date | str | None = None,
    trust: Collection[str] = (),
    fit: str = "final",
) -> Prediction:
    """Each symbol's forecast and the position to hold. No order is placed.

    `data` is a path or a Polars or pandas frame, by default the study's own brought up to date.
    The rule starts at the bar `since`, by default the run's last. Bars that end after `now` are
    ignored. `trust` names estimator types that may be loaded, and `fit` a folder of `models`.
    """
    run = run if isinstance(run, Run) else Run.load(run)
    start, moment = _instant(since, "since"), _instant(now, "now") or datetime.now(UTC)
    studied = Studied.of(run)
    forecaster = Forecaster.load(run, fit, [trust] if isinstance(trust, str) else trust)
    market = read_newer(forecaster.plan.data, studied, data, moment)
    problem = _posed(forecaster, studied, market)
    start, traded = _start(forecaster, studied, problem, market, start)

    rows = _with_lasts(problem, traded)
    outputs = _outputs(forecaster, problem, rows)
    leans = problem.leans(rows, outputs)[traded[rows]]
    held = replay(forecaster, studied, problem, traded, leans)
    held = held.with_columns(row=np.flatnonzero(traded))
    steps = steps_ahead(problem.plan, outputs)
    table = _stated(problem, rows, outputs, steps[-1]).with_columns(row=rows)
    # A symbol that has had no bar since the start holds nothing.
    flat = (pl.col(name).fill_null(strategy="zero") for name in held.columns)
    table = table.join(held, "row", "left", maintain_order="left").with_columns(flat).drop("row")

    last = table["symbol"].is_last_distinct().to_numpy()
    latest = _within_gross(table.filter(last), problem.plan.backtest.max_gross)
    latest = latest.with_columns(stale=np.fromiter(overdue(market, studied, moment), np.bool_))
    each_step = pl.concat(
        _stated(problem, rows[last], outputs[last], step).insert_column(
            3, pl.lit(step).alias("step")
        )
        for step in steps
    )
    notes = [
        *market.notes,
        *doubts(forecaster.plan, studied, market.bars),
        *_notes(forecaster, studied, problem, latest),
    ]
    if fit == "final" and forecaster.model and start < studied.end:
        notes.append(
            f"The model was fitted on the bars up to {studied.end:%Y-%m-%d %H:%M}, so its "
            "forecasts before then are not out of sample."
        )
    history = table.filter(traded[rows])
    return Prediction(
        latest, each_step.sort("symbol", "step"), history, start, run.verdict, tuple(notes)
    )


def _instant(moment: date | str | None, option: str) -> datetime | None:
    try:
        return None if moment is None else instant(TypeAdapter(Moment).validate_python(moment))
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{option}: {cause}") from error


def _posed(forecaster: Forecaster, studied: Studied, market: Market) -> Problem:
    try:
        return forecaster.pose(market)
    except InputError as error:
        if absent := [name for name in studied.columns if name not in market.bars]:
            raise InputError(f"{error} The run's data also had: {named(absent)}.") from error
        raise


def _start(
    forecaster: Forecaster,
    studied: Studied,
    problem: Problem,
    market: Market,
    since: datetime | None,
) -> tuple[datetime, Flags]:
    """Where the rule starts, and the rows from there. Earlier bars cannot move it."""
    bars = problem.bars
    lasts: list[datetime] = bars["time"].gather(symbol_edges(bars)[1:] - 1).to_list()
    if since and since > max(lasts):
        raise InputError(
            f"since: the last finished bar is that of {max(lasts):%Y-%m-%d %H:%M}. "
            "Give that time or an earlier one."
        )
    starts = [since or min(studied.end, max(lasts))]
    if since is None and not has_memory(forecaster):  # Then any start gives the same position.
        starts.append(min(last for last in lasts if last >= starts[0]))
    for start in dict.fromkeys(starts):
        ends = ticks(bars["end"])
        traded = ends >= ends[(bars["time"] >= start).to_numpy()].min()
        why = shortfall(forecaster, studied, problem, market, _with_lasts(problem, traded))
        if why is None:
            return start, traded
    raise too_short(str(why), studied, start, bars)


def _with_lasts(problem: Problem, traded: Flags) -> Ints:
    return np.union1d(np.flatnonzero(traded), symbol_edges(problem.bars)[1:] - 1)


def _outputs(forecaster: Forecaster, problem: Problem, rows: Ints) -> Floats:
    """NaN for the rows of a symbol that is still warming up."""
    if forecaster.model is None:
        return forecaster.outputs(problem, rows)
    if not (warm := np.isin(rows, problem.samples.rows)).any():
        raise InputError("The data is too short: no symbol's features have warmed up. Give more.")
    found = forecaster.outputs(problem, rows[warm])
    outputs = np.full((len(rows), *found.shape[1:]), np.nan)
    outputs[warm] = found
    return outputs


def _stated(problem: Problem, rows: Ints, outputs: Floats, step: int) -> pl.DataFrame:
    values, classes = stated_values(problem, rows, outputs, step), problem.samples.classes
    if outputs.ndim == 2 and len(classes) > 2:
        values |= {f"p{name}": column for name, column in zip(classes, outputs.T, strict=True)}
    stated = pl.DataFrame(values, nan_to_null=True).cast(pl.Float64)
    return problem.bars.select("symbol", "time", "end")[rows].hstack(stated)


def _within_gross(latest: pl.DataFrame, most: float) -> pl.DataFrame:
    if "share" not in latest or (gross := latest["share"].abs().sum()) <= most * (1 + 1e-9):
        return latest
    return latest.with_columns(pl.col("share") * most / gross)


def _notes(
    forecaster: Forecaster, studied: Studied, problem: Problem, latest: pl.DataFrame
) -> Iterator[str]:
    if (stale := latest.filter("stale")).height:
        end = stale["end"].dt.strftime("%Y-%m-%d %H:%M").sort()[-1]
        yield (
            f"The data is stale for {named(stale['symbol'])}: a later bar should have ended since "
            f"{end} UTC. The position is that of then, not of now."
        )
    if len(none := latest.filter(pl.col("forecast").is_null())["symbol"]):
        yield f"There is no forecast at the last bar of {named(none)}."
    if forecaster.model:
        lasts = problem.samples.at(symbol_edges(problem.bars)[1:] - 1).named(forecaster.model.names)
        if empty := [*np.array(lasts.names)[np.isnan(lasts.features).any(axis=0)]]:
            yield f"Some features have no value at a last bar, and count as gaps: {named(empty)}."
    data, backtest, sessions = problem.plan.data, problem.plan.backtest, problem.market.sessions
    matter = data.every or data.series or data.fill or backtest.uses_sessions
    if matter and str(sessions) != studied.sessions:
        yield (
            f"The sessions were inferred as {sessions}, but the run's as {studied.sessions}, which "
            "can change the answer. Give more history, or run the study with a data.calendar."
        )
    if backtest.flat_at_close:
        yield "The study is flat at each close: hold these positions only within a session."
