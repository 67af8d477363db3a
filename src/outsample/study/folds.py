"""Out-of-sample forecasts, fold by fold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.bars import floats
from outsample.core.errors import InputError
from outsample.core.prices import as_change
from outsample.features import Columns
from outsample.labels import Price
from outsample.models import Given
from outsample.study.fitting import Fit, answered, fit_model
from outsample.study.problem import Problem
from outsample.study.progress import Progress
from outsample.study.tuner import Tuner

MOST_NAMED = 10


@dataclass(frozen=True)
class Tested:
    """One fold's fit, and for each of its test rows the model's outputs and the row's path."""

    number: int
    fit: Fit
    rows: Ints
    outputs: Floats
    paths: Ints
    unforecast: tuple[str, ...] = ()
    """The symbols that it had no model for."""

    def where(self, kept: Flags) -> Self:
        if kept.all():
            return self
        return replace(
            self, rows=self.rows[kept], outputs=self.outputs[kept], paths=self.paths[kept]
        )

    @property
    def forecast(self) -> Floats:
        return self.fit.inputs.point(self.outputs)

    @property
    def leans(self) -> Floats:
        return self.fit.problem.leans(self.rows, self.outputs)


def fold_dates(problem: Problem) -> Ints:
    return problem.plan.split.dates(problem.spans.at(problem.samples.rows).moments())


def forecast_folds(problem: Problem, dates: Ints, progress: Progress) -> list[Tested]:
    tested, tuner = [], Tuner(problem, progress) if problem.plan.tune else None
    folds = problem.folds(dates)
    for index in progress.each("folds", range(len(folds))):
        train, test = folds[index]
        if len(test):
            fit = tuner.fit_fold(dates, index) if tuner else fit_model(problem, train, index + 1)
            paths = problem.plan.split.paths(problem.spans.at(test), dates, index)
            tested.append(_only_answered(Tested(index + 1, fit, test, fit.outputs(test), paths)))
    return tested


def unforecast_notes(folds: list[Tested]) -> tuple[str, ...]:
    """Says which symbols some fold should have tested, and had no model for."""
    missed = sorted({symbol for fold in folds for symbol in fold.unforecast})
    if not missed:
        return ()
    named = ", ".join(missed[:MOST_NAMED]) + ", ..." * (len(missed) > MOST_NAMED)
    return (
        f"In some folds, {len(missed):,} symbol(s) had too few training rows, or only one class, "
        f"for a model of their own, and there they are neither forecast nor traded: {named}.",
    )


def _only_answered(fold: Tested) -> Tested:
    """Rows with no forecast leave the fold, so that nothing scores or trades them."""
    if not (kept := answered(fold.outputs)).any():
        raise InputError(
            f"Too few rows: no symbol that fold {fold.number} tests has enough of its own to "
            "train on. Give more data, or set model.scope to pooled."
        )
    missed = fold.fit.problem.bars["symbol"].gather(fold.rows[~kept]).unique()
    return replace(fold.where(kept), unforecast=tuple(missed))


def take_given(model: Given, problem: Problem) -> Tested:
    """A supplied forecast is one fold with no training rows."""
    samples, bars, kind = problem.samples, problem.bars, problem.plan.forecast_kind
    if model.column in samples.names:
        feature = samples.feature(model.column)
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
    if kind == "value" and isinstance(problem.plan.label, Price):
        values = _as_changes(model.column, values, floats(bars["close"]))
        rows = np.flatnonzero(~np.isnan(values))
    elif kind == "value" and (usual := np.median(np.abs(values[rows]))) > 1:
        raise InputError(
            f"Column '{model.column}' is usually about {usual:g}, which is no return. "
            "Give the forecast as a fraction (0.01 is 1%), not as a price or a percentage."
        )
    nothing = Fit.of(problem, samples.at(rows[:0]), rows[:0], None)
    return Tested(1, nothing, rows, values[rows], np.ones(len(rows), np.int64))


def _as_changes(column: str, prices: Floats, close: Floats) -> Floats:
    changes = as_change(prices, close)
    if np.nanmedian(np.abs(changes)) > 0.5:
        raise InputError(
            f"Column '{column}' is usually far from the close, so it is no forecast of the price. "
            "Give it in the price's units, or choose the label 'forward_return'."
        )
    return changes
