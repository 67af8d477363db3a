"""Out-of-sample forecasts, fold by fold."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import floats
from outsample.core.errors import InputError
from outsample.features import Columns
from outsample.models import Fitted, Given, Learner
from outsample.splits import Fold
from outsample.study.problem import Problem
from outsample.study.schema import Plan

FEWEST_TRAINING_ROWS = 20
FINAL = 0  # the fit on all the data; folds count from 1


@dataclass(frozen=True)
class Fit:
    train: Ints
    validation: Ints
    model: Fitted | None


@dataclass(frozen=True)
class Tested:
    """One fold's fit, and its forecast for each of its test rows."""

    number: int
    fit: Fit
    rows: Ints
    forecast: Floats


def fold_dates(plan: Plan, problem: Problem) -> Ints:
    return plan.split.dates(problem.spans.at(problem.samples.rows).moments())


def make_folds(plan: Plan, problem: Problem, dates: Ints) -> list[Fold]:
    rows = problem.samples.rows
    folds = plan.split.folds_at(problem.spans.at(rows), dates)
    return [Fold(problem.labelled(rows[train]), rows[test]) for train, test in folds]


def forecast_fold(plan: Plan, model: Learner, problem: Problem, fold: Fold, number: int) -> Tested:
    fit = fit_model(plan, model, problem, fold.train, number)
    assert fit.model is not None
    return Tested(number, fit, fold.test, fit.model.forecast(problem.samples.at(fold.test)))


def fit_model(plan: Plan, model: Learner, problem: Problem, rows: Ints, number: int) -> Fit:
    """A pure task: its seed comes from its identity, not from the order of work."""
    train, validation = rows, rows[:0]
    if model.validates and len(rows):
        train, validation = problem.spans.hold_out_tail(rows, plan.split.validation)
    samples = problem.samples
    if len(train) < FEWEST_TRAINING_ROWS:
        raise InputError(
            f"Too few rows: after warm-up and purging, fold {number} has {len(train)} to train "
            f"on, of {problem.bars.height:,} bars, and needs {FEWEST_TRAINING_ROWS}. "
            "Give more data, or use fewer folds or a shorter horizon."
        )
    if samples.kind == "probability" and np.ptp(samples.all_labels[train]) == 0:
        raise InputError(
            f"Every training row of fold {number} has the same class, so there is nothing to "
            "learn. Give more data, or use fewer folds or a shorter horizon."
        )
    seed = int(np.random.SeedSequence([plan.seed, number]).generate_state(1)[0] >> 1)
    fitted = model.fit(samples.at(train), samples.at(validation) if len(validation) else None, seed)
    return Fit(train, validation, fitted)


def take_given(model: Given, problem: Problem) -> Tested:
    """A supplied forecast is one fold with no training rows."""
    samples, bars = problem.samples, problem.bars
    if model.column in samples.names:
        feature = samples.all_features[:, samples.names.index(model.column)]
        bars = bars.with_columns(pl.Series(model.column, feature))
    values = floats(Columns(names=(model.column,), delay=model.delay).compute(bars).to_series())
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        raise InputError(f"Column '{model.column}' has no values to use as the forecast.")
    low, high = {"position": (-1, 1), "probability": (0, 1)}.get(samples.kind, (-np.inf, np.inf))
    if len(outside := np.flatnonzero((values < low) | (values > high) | np.isinf(values))):
        symbol, time = bars.select("symbol", "time").row(int(outside[0]))
        limits = "finite" if samples.kind == "value" else f"from {low} to {high}"
        raise InputError(
            f"Column '{model.column}' is {values[outside[0]]:g} for {symbol} at "
            f"{time:%Y-%m-%d %H:%M}, but a {samples.kind} must be {limits}. "
            "Rescale it, or choose another rule or label."
        )
    if samples.kind == "value" and (usual := np.median(np.abs(values[rows]))) > 1:
        raise InputError(
            f"Column '{model.column}' is usually about {usual:g}, which is no return. "
            "Give the forecast as a fraction (0.01 is 1%), not as a price or a percentage."
        )
    return Tested(1, Fit(rows[:0], rows[:0], None), rows, values[rows])
