"""Whether data that starts later than the run's did still gives the same forecasts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import symbol_edges
from outsample.core.errors import InputError
from outsample.data import Market
from outsample.features import Rank
from outsample.models import Given
from outsample.study.predicting.forecaster import Forecaster
from outsample.study.predicting.newer import Studied
from outsample.study.problem import Problem

# In a feature's deviations. An exponential average forgets, so over all the bars its error is
# about the square of what is allowed over half of them.
SETTLED = 1e-3


def shortfall(
    forecaster: Forecaster, studied: Studied, problem: Problem, market: Market, rows: Ints
) -> str | None:
    """Why the data is too short to forecast `rows`, if it is.

    No feature says how far back it reads, least of all a user's own. So half of the bars that seem
    to be spare are taken away, and the features must not move.
    """
    bars, edges = problem.bars, symbol_edges(problem.bars)
    kept, warm = np.ones(bars.height, np.bool_), problem.samples.rows
    for first, stop, cut in zip(edges, edges[1:], studied.cut_short(bars), strict=False):
        if cut:
            needed = rows[rows.searchsorted(first)]
            ready = np.append(warm[warm >= first], stop).min()
            if (spare := needed - forecaster.history + 1 - ready) < 1:
                symbol, time = bars.select("symbol", "time").row(int(first))
                if needed == first:
                    return f"{symbol} starts only at {time:%Y-%m-%d %H:%M}"
                return f"{symbol} needs at least {1 - spare:,} more bars to warm up"
            kept[first : first + (spare + 1) // 2] = False
    if kept.all():
        return None
    if (label := forecaster.study.label).hedged:
        periods = getattr(label, "window", 0) + label.horizon + 1
        before = bars["end"].filter(bars["end"] <= _earliest(bars, rows)).n_unique()
        if before < periods:
            return f"the hedge's beta needs {periods - before:,} more periods"
    forecaster = _with_what_is_ranked(forecaster)
    whole = _read(forecaster, market, rows)
    part = _read(
        forecaster, replace(market, bars=market.bars.filter(kept)), kept.cumsum()[rows] - 1
    )
    for (name, values, scale), (_, others, _) in zip(whole, part, strict=True):
        if not np.allclose(values, others, rtol=1e-6, atol=SETTLED * scale, equal_nan=True):
            return f"the feature '{name}' still depends on where the data starts"
    return None


def too_short(why: str, studied: Studied, since: datetime, bars: pl.DataFrame) -> InputError:
    later = ", or start the rule later with --since" if since < bars["time"].max() else ""  # type: ignore[operator]
    return InputError(
        f"The data is too short to forecast from {since:%Y-%m-%d %H:%M}, where the rule starts: "
        f"{why}. Give earlier bars (from {min(studied.starts.values()):%Y-%m-%d}, the run's start, "
        f"is always enough){later}."
    )


def _earliest(bars: pl.DataFrame, rows: Ints) -> datetime:
    return bars["end"].gather(rows).min()  # type: ignore[return-value]


def _with_what_is_ranked(forecaster: Forecaster) -> Forecaster:
    """A rank can stay as it is by chance, while what it ranks moves."""
    steps = forecaster.plan.features
    ranked = [part for step in steps if isinstance(step, Rank) for part in step.of]
    plan = forecaster.plan.model_copy(update={"features": (*steps, *ranked)})
    return replace(forecaster, plan=plan)


def _read(
    forecaster: Forecaster, market: Market, rows: Ints
) -> Iterator[tuple[str, Floats, float]]:
    """Each feature behind these rows' forecasts, with its values there and its deviation."""
    problem, model = forecaster.pose(market), forecaster.plan.model
    samples = forecaster.transforms.apply(problem.samples.at(rows))
    if isinstance(model, Given):
        window, names = model.delay + 1, [model.column]
    else:
        assert forecaster.model is not None
        window, names = model.history, [*forecaster.model.names]
    names += [name.removeprefix("rank_") for name in names] + [problem.plan.label.follows or ""]
    names = [name for name in dict.fromkeys(names) if name in samples.all_names]
    recent = samples.named(names).with_history(window)
    for name in names:
        deviation = pl.Series(samples.feature(name), nan_to_null=True).std()
        yield name, recent.feature(name), deviation if isinstance(deviation, float) else 0.0
