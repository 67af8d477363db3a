"""Tuning inside one fold's training rows, and fitting what was chosen."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs

from outsample.core.arrays import Flags, Ints
from outsample.core.errors import InputError
from outsample.core.scores import LOSSES
from outsample.search.results import SCORES, Search
from outsample.search.space import Settings
from outsample.splits import Fold, Spans
from outsample.study.fitting import FEWEST_TRAINING_ROWS, FINAL, Fit, answered, fit_model, seed_of
from outsample.study.objectives import score
from outsample.study.problem import Problem
from outsample.study.progress import Progress
from outsample.study.reuse import Forecasts, Problems
from outsample.study.variants import objective_of, variants, vary


class Tuner:
    """Test rows are always those of the study as written, whatever a fold chooses."""

    def __init__(self, base: Problem, progress: Progress) -> None:
        assert base.plan.tune is not None
        self._base, self._tune, self._progress = base, base.plan.tune, progress
        self._objective = objective_of(base.plan, self._tune)
        self._problems = Problems(base)
        self._usable, self._strictest = self._common_ground()

    def fit_fold(self, dates: Ints, index: int) -> Fit:
        def training(problem: Problem) -> Ints:
            """Purged by this problem's own labels, against all of the fold's test rows."""
            every = replace(problem, samples=problem.samples.at(self._base.samples.rows))
            return every.folds(dates)[index].train

        return self._fit(training, self._base.folds(dates)[index].test, index + 1)

    def fit_final(self) -> Fit:
        rows = self._base.samples.rows
        return self._fit(lambda problem: problem.labelled(rows), rows[:0], FINAL)

    def search(self, rows: Ints, test: Ints, number: int) -> Search:
        """Every trial trains on the same of `rows`, and is scored on the same."""
        rows = self._latest(rows[self._usable[rows]])
        folds, known = self._inner_folds(rows, number), self._strictest.spans.known[rows]
        forecasts = [Forecasts(self._base, fold, number, len(folds)) for fold in folds]
        unseen, count = self._base.spans.at(test).moments(), self._tune.count

        def objective(settings: Settings) -> Iterator[float]:
            problem = self._problems.of(vary(self._base.plan, settings))
            if (problem.spans.known[rows] > known).any() or len(problem.labelled(rows)) < len(rows):
                raise InputError("its label is known later than at either end of its range.")
            for fold, made in zip(folds, forecasts, strict=True):
                outputs = made.of(problem)
                if not (kept := answered(outputs)).any():
                    raise InputError("no symbol that it tests has enough rows to train on.")
                scored, least = fold.test[kept], self._tune.min_trades
                yield score(self._objective, problem, scored, outputs[kept], unseen, least)

        def tell(done: int) -> None:
            self._progress.tell("tuning", done, count)

        search = self._tune.run(objective, seed_of(self._base, number), tell)
        tell(count)
        return search

    def _fit(self, training: Callable[[Problem], Ints], test: Ints, number: int) -> Fit:
        search = self.search(training(self._strictest), test, number)
        settings = search.best.settings
        problem = self._problems.of(vary(self._base.plan, settings))
        fit = fit_model(problem, np.intersect1d(training(problem), problem.samples.rows), number)
        table = search.table().with_columns(
            cs.by_name(SCORES, require_all=False) * (-1 if self._objective in LOSSES else 1),
            objective=pl.lit(self._objective),
        )
        return replace(fit, tables=fit.tables | {"tuning": table}, settings=settings)

    def _common_ground(self) -> tuple[Flags, Problem]:
        """The rows past every warm-up that have every label, and the latest `known_at` of each."""
        base = self._base
        usable, known = np.ones(base.bars.height, np.bool_), base.spans.known
        for plan in {repr((p.features, p.label)): p for p in variants(base.plan)}.values():
            problem = self._problems.of(plan)
            usable &= np.isin(np.arange(len(usable)), problem.labelled(problem.samples.rows))
            # A row with no label here may have one elsewhere, whose span must still be purged.
            labelled = ~np.isnan(problem.samples.all_labels)
            known = np.where(labelled, np.maximum(known, problem.spans.known), known)
        return usable, replace(base, spans=Spans(base.spans.start, known))

    def _latest(self, rows: Ints) -> Ints:
        times, most = self._base.spans.start[rows], self._tune.rows
        return rows[times > np.sort(times)[-most - 1]] if most and len(rows) > most else rows

    def _inner_folds(self, rows: Ints, number: int) -> list[Fold]:
        split, spans = self._tune.split, self._strictest.spans.at(rows)
        where = f"fold {number}" if number else "the final fit"
        too_few = InputError(
            f"Too few rows to tune on: {where} has {len(rows):,} that every trial can use, and "
            f"each part of tune.split needs {FEWEST_TRAINING_ROWS} to train on after purging. "
            "Give more data, raise tune.rows, or use fewer folds or shorter periods."
        )
        try:
            folds = split.folds_at(spans, split.dates(spans.moments()))
        except InputError as error:
            raise too_few from error
        if min(len(fold.train) for fold in folds) < FEWEST_TRAINING_ROWS:
            raise too_few
        return [Fold(rows[train], rows[test]) for train, test in folds]
