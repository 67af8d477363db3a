"""Out-of-sample forecasts, fold by fold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.bars import floats
from outsample.core.errors import InputError
from outsample.features import Columns
from outsample.models import Given
from outsample.study.fitting import Fit, fit_model
from outsample.study.problem import Problem
from outsample.study.progress import Progress
from outsample.study.tuner import Tuner


@dataclass(frozen=True)
class Tested:
    """One fold's fit, and for each of its test rows the model's outputs and the row's path."""

    number: int
    fit: Fit
    rows: Ints
    outputs: Floats
    paths: Ints

    def where(self, kept: Flags) -> Self:
        return replace(
            self, rows=self.rows[kept], outputs=self.outputs[kept], paths=self.paths[kept]
        )

    @property
    def forecast(self) -> Floats:
        return self.fit.train.point(self.outputs)

    @property
    def lean(self) -> Floats:
        return self.fit.problem.lean(self.rows, self.forecast)


def fold_dates(problem: Problem) -> Ints:
    return problem.plan.split.dates(problem.spans.at(problem.samples.rows).moments())


def forecast_folds(problem: Problem, dates: Ints, progress: Progress) -> list[Tested]:
    tested, tuner = [], Tuner(problem, progress) if problem.plan.tune else None
    for index, (train, test) in progress.each("folds", [*enumerate(problem.folds(dates))]):
        if len(test):
            fit = tuner.fit_fold(dates, index) if tuner else fit_model(problem, train, index + 1)
            paths = problem.plan.split.paths(problem.spans.at(test), dates, index)
            tested.append(Tested(index + 1, fit, test, fit.outputs(test), paths))
    return tested


def take_given(model: Given, problem: Problem) -> Tested:
    """A supplied forecast is one fold with no training rows."""
    samples, bars, kind = problem.samples, problem.bars, problem.plan.forecast_kind
    if model.column in samples.names:
        feature = samples.all_features[:, samples.names.index(model.column)]
        bars = bars.with_columns(pl.Series(model.column, feature))
    values = floats(Columns(names=(model.column,), delay=model.delay).compute(bars).to_series())
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        raise InputError(f"Column '{model.column}' has no values to use as the forecast.")
    low, high = {"position": (-1, 1), "probability": (0, 1)}.get(kind, (-np.inf, np.inf))
    if len(outside := np.flatnonzero((values < low) | (values > high) | np.isinf(values))):
        symbol, time = bars.select("symbol", "time").row(int(outside[0]))
        limits = "finite" if kind == "value" else f"from {low} to {high}"
        raise InputError(
            f"Column '{model.column}' is {values[outside[0]]:g} for {symbol} at "
            f"{time:%Y-%m-%d %H:%M}, but a {kind} must be {limits}. "
            "Rescale it, or choose another rule or label."
        )
    if kind == "value" and (usual := np.median(np.abs(values[rows]))) > 1:
        raise InputError(
            f"Column '{model.column}' is usually about {usual:g}, which is no return. "
            "Give the forecast as a fraction (0.01 is 1%), not as a price or a percentage."
        )
    nothing = Fit(problem, samples.at(rows[:0]), rows[:0], None)
    return Tested(1, nothing, rows, values[rows], np.ones(len(rows), np.int64))
