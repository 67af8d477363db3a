"""One trial of a search as a task, and what a search's trials share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from threading import Lock
from typing import get_args

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.errors import InputError
from outsample.core.scores import TradingScore
from outsample.models import Forest, Learner
from outsample.search.attempts import Attempt, Thresholds, attempt
from outsample.search.space import Settings
from outsample.splits import Fold, Packed, PackedFolds
from outsample.study.bench import Bench
from outsample.study.fit_tasks import StudyTask
from outsample.study.fitting import answered, hold_out, learn, prepare, seed_of
from outsample.study.memo import Memo
from outsample.study.objectives import score
from outsample.study.portable import fit_identity, inputs_of
from outsample.study.problem import Problem
from outsample.work import Bundle, digest


@dataclass(frozen=True)
class Contest:
    """Every trial of one search trains on the same rows, and is scored on the same."""

    number: int
    rows: Packed
    folds: PackedFolds
    unseen: Packed
    """The outer fold's test rows."""
    objective: str
    min_trades: int
    data: str | None

    @cached_property
    def identity(self) -> str:
        folds = (part.data for fold in self.folds for part in fold)
        terms = self.number, self.objective, self.min_trades, self.data
        return digest(terms, self.rows.bits, self.unseen.bits, *folds)


@dataclass(frozen=True)
class TrialTask(StudyTask):
    contest: Contest
    thresholds: Thresholds

    @cached_property
    def key(self) -> str | None:
        plan, identity = self.plan, fit_identity(self.plan)
        traded = self.contest.objective in get_args(TradingScore) and (plan.rule, plan.backtest)
        return identity and digest(identity, self.contest.identity, self.thresholds, traded)

    def __call__(self, bench: Bench) -> Bundle:
        made = attempt(lambda _: self._scores(bench), self.thresholds, {})
        failure = {"failure": made.reason.encode()} if made.reason else {}
        return {"means": np.array(made.means), "state": made.state.encode()} | failure

    def _scores(self, bench: Bench) -> Iterator[float]:
        problem, contest = bench.problem(self.plan), self.contest
        rows, unseen, forecasts = bench.latest.get(
            contest.identity,
            lambda: (
                contest.rows.rows,
                bench.base.spans.at(contest.unseen.rows).moments(),
                [
                    Forecasts(bench.base, f, contest.number, len(contest.folds))
                    for f in contest.folds
                ],
            ),
        )
        assert bench.known is not None
        late = (problem.spans.known[rows] > bench.known[rows]).any()
        if late or len(problem.labelled(rows)) < len(rows):
            raise InputError("its label is known later than at either end of its range.")
        for made in forecasts:
            outputs = made.of(problem)
            if not (kept := answered(outputs)).any():
                raise InputError("no symbol that it tests has enough rows to train on.")
            scored, outputs = made.fold.test[kept], outputs[kept]
            yield score(contest.objective, problem, scored, outputs, unseen, contest.min_trades)


def as_attempt(settings: Settings, result: Bundle) -> Attempt:
    reason = result["failure"].decode() if "failure" in result else None
    return Attempt(settings, result["means"].tolist(), result["state"].decode(), reason)


class Forecasts:
    """The outputs of a study's variants for the test rows of one inner fold.

    Selections, forests and the forecasts themselves are each made once.
    """

    def __init__(self, base: Problem, fold: Fold, number: int, folds: int) -> None:
        self.fold, self._number = fold, number
        size = 8 * folds * len(fold.test) * max(len(base.samples.classes), 1)
        self._prepared = Memo(folds * (base.samples.nbytes + 24 * base.bars.height))
        self._forests, self._outputs = Memo(20 * size), Memo(size)

    def of(self, problem: Problem) -> Floats:
        plan, inputs = problem.plan, inputs_of(problem.plan)
        steps = inputs, plan.model, plan.trading_watched
        return self._outputs.get(steps, partial(self._forecast, problem, inputs))

    def _forecast(self, problem: Problem, inputs: str) -> Floats:
        model, (rows, test), number = problem.plan.model, self.fold, self._number
        assert isinstance(model, Learner)
        prepared = self._prepared.get(
            (inputs, model.validates, model.scope),
            lambda: prepare(problem, rows, hold_out(problem, rows, number)),
        )
        train = prepared.train
        if isinstance(model, Forest) and model.forests and model.scope == "pooled":
            family = inputs, dict(model) | {"forests": 1}
            growing, made = self._forests.get(family, lambda: (Lock(), list[Floats]()))
            with growing:
                return model.forecast_reusing(train, train.at(test), seed_of(problem, number), made)
        return learn(problem, prepared, number).forecast(train.at(test))
