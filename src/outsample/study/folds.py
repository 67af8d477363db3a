"""Out-of-sample forecasts, fold by fold."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.errors import InputError
from outsample.core.wording import counted, named
from outsample.models import Given
from outsample.splits import Packed
from outsample.study.fit_tasks import Assignment, in_working_order
from outsample.study.fits import Fit
from outsample.study.fitting import FINAL, answered
from outsample.study.given import given_values
from outsample.study.problem import Problem
from outsample.study.tuner import Tuner
from outsample.study.workshop import Workshop
from outsample.work import Bundle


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
        return self.fit.problem.samples.point(self.outputs)

    @property
    def leans(self) -> Floats:
        return self.fit.problem.leans(self.rows, self.outputs)


def fold_dates(problem: Problem) -> Ints:
    return problem.plan.split.dates(problem.spans.at(problem.samples.rows).moments())


def forecast_folds(shop: Workshop, dates: Ints | None = None) -> tuple[list[Tested], Fit | None]:
    """Each fold's forecasts and, where models are kept, the fit on all the data."""
    base, plan = shop.base, shop.plan
    if isinstance(plan.model, Given):
        return [take_given(plan.model, base)], None
    dates = fold_dates(base) if dates is None else dates
    fits, groups = {}, []
    for fit, given in _planned(shop, dates):
        fits[given.number] = fit, given.test
        groups.append(fit.tasks(shop.porter.portable(fit.problem.plan), given))
    tasks = in_working_order(groups)
    results: dict[int, dict[str | None, Bundle]] = defaultdict(dict)
    with shop.progress.counting("fits", len(tasks)) as tell:
        for task, result in zip(tasks, shop.desk.do(tasks, tell), strict=True):
            results[task.assignment.number][task.symbol] = result
    final = fits.pop(FINAL)[0].with_results(results[FINAL]) if FINAL in fits else None
    tested = []
    for number, (fit, test) in fits.items():
        rows, own = test.rows, results.pop(number)
        paths = plan.split.paths(base.spans.at(rows), dates, number - 1)
        fold = Tested(number, fit.with_results(own), rows, fit.outputs(own, rows), paths)
        tested.append(_only_answered(fold))
    return tested, final


def _planned(shop: Workshop, dates: Ints) -> Iterator[tuple[Fit, Assignment]]:
    """Each fit with its options tuned and its rows checked, so that none fails after hours."""
    base, usable = shop.base, shop.base.samples.rows
    folds, tuner = base.folds(dates), Tuner(shop) if shop.plan.tune else None

    def training(number: int, problem: Problem) -> Ints:
        if number == FINAL:
            return problem.labelled(usable).astype(np.int32)
        own = folds
        if problem is not base:  # It is purged by its own labels, against all of the test rows.
            own = replace(problem, samples=problem.samples.at(usable)).folds(dates)
        return own[number - 1].train

    numbers = [*range(1, len(folds) + 1), *([FINAL] if shop.data else [])]
    for number in shop.progress.each("tuning", numbers) if tuner else numbers:
        test = usable[:0] if number == FINAL else folds[number - 1].test
        if number != FINAL and not len(test):
            continue
        if tuner:
            fit, rows = tuner.choose(partial(training, number), test, number)
        else:
            fit = Fit.of(base, rows := training(number, base), number)
        parts = Packed(rows), fit.trained, fit.validated, Packed(test)
        yield fit, Assignment(number, *parts, shop.data)


def unforecast_notes(folds: list[Tested]) -> tuple[str, ...]:
    """Says which symbols some fold should have tested, and had no model for."""
    missed = sorted({symbol for fold in folds for symbol in fold.unforecast})
    if not missed:
        return ()
    return (
        f"In some folds, {counted(len(missed), 'symbol')} had too few training rows, or only one "
        f"class, for a separate model. There, these are neither forecast nor traded: "
        f"{named(missed)}.",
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
    values = given_values(model, problem)
    rows = np.flatnonzero(~np.isnan(values))
    nothing = Fit(problem, Packed(rows[:0]), Packed(rows[:0]))
    return Tested(1, nothing, rows, values[rows], np.ones(len(rows), np.int64))
