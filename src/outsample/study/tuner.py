"""Tuning inside one fold's training rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs

from outsample.core.arrays import Flags, Ints
from outsample.core.errors import InputError
from outsample.core.identity import identity
from outsample.core.scores import LOSSES
from outsample.search.attempts import Attempt, Thresholds
from outsample.search.results import SCORES, Search
from outsample.search.space import Settings
from outsample.splits import Fold, Packed, PackedFolds, Spans
from outsample.study.fits import Fit
from outsample.study.fitting import FEWEST_TRAINING_ROWS, seed_of
from outsample.study.problem import Problem
from outsample.study.trial_tasks import Contest, TrialTask, as_attempt
from outsample.study.tunable import objective_of
from outsample.study.variants import variants, vary
from outsample.study.workshop import Workshop


class Tuner:
    """Test rows are always those of the study as written, whatever a fold chooses."""

    def __init__(self, shop: Workshop) -> None:
        assert shop.plan.tune is not None
        self._shop, self._base, self._tune = shop, shop.base, shop.plan.tune
        self._objective = objective_of(shop.plan, self._tune)
        self._usable, self._strictest = self._common_ground()
        shop.bench.known = self._strictest.spans.known

    def choose(
        self, training: Callable[[Problem], Ints], test: Ints, number: int
    ) -> tuple[Fit, Ints]:
        """The best variant's fit, yet to be made, and its rows. `training` purges by its labels."""
        search = self.search(training(self._strictest), test, number)
        settings = search.best.settings
        problem = self._shop.problem(vary(self._base.plan, settings))
        rows = np.intersect1d(training(problem), problem.samples.rows)
        table = search.table().with_columns(
            cs.by_name(SCORES, require_all=False) * (-1 if self._objective in LOSSES else 1),
            objective=pl.lit(self._objective),
        )
        fit = Fit.of(problem, rows, number)
        return replace(fit, tables={"tuning": table}, settings=settings), rows

    def search(self, rows: Ints, test: Ints, number: int) -> Search:
        shop, tune, rows = self._shop, self._tune, self._latest(rows[self._usable[rows]])
        folds = PackedFolds(self._inner_folds(rows, number))
        terms = self._objective, tune.min_trades, shop.data
        contest = Contest(number, Packed(rows), folds, Packed(test), *terms)
        cells, copied = len(rows) * len(self._base.samples.names), self._base.samples.nbytes

        def attempt_all(new: list[Settings], thresholds: Thresholds, start: int) -> list[Attempt]:
            tasks, attempts = {}, {}
            for place, settings in enumerate(new):
                try:
                    plan = shop.porter.portable(vary(self._base.plan, settings))
                    tasks[place] = TrialTask(plan, cells, copied, contest, thresholds)
                except InputError as error:
                    attempts[place] = Attempt(settings, [], "failed", str(error))
            results = shop.desk.do([*tasks.values()], lambda done: tell(start + done))
            attempts |= {n: as_attempt(new[n], own) for n, own in zip(tasks, results, strict=True)}
            return [attempts[place] for place in range(len(new))]

        def tell(done: int) -> None:
            shop.progress.tell("trials", done, tune.count)

        search = tune.run_in_batches(attempt_all, seed_of(self._base, number))
        tell(tune.count)
        return search

    def _common_ground(self) -> tuple[Flags, Problem]:
        """The rows past every warm-up that have every label, and the latest `known_at` of each."""
        base = self._base
        usable, known = np.ones(base.bars.height, np.bool_), base.spans.known
        for plan in {identity((p.features, p.label)): p for p in variants(base.plan)}.values():
            problem = self._shop.problem(plan)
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
