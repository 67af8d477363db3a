"""One fit as a task: it learns, forecasts its test rows, and saves and explains the model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import polars as pl

from outsample.core.arrays import Ints
from outsample.core.cores import Demand
from outsample.core.files import files_of
from outsample.models import Fitted, Learner
from outsample.models.per_symbol import rows_of, symbol_fitters
from outsample.splits import Fold, Packed
from outsample.study.bench import Bench
from outsample.study.explaining import explain
from outsample.study.fitting import Prepared, learn, learner_of, prepare, seed_of
from outsample.study.portable import fit_identity
from outsample.study.problem import Problem
from outsample.study.schema import Plan
from outsample.work import Bundle, digest


@dataclass(frozen=True)
class StudyTask:
    plan: Plan
    """Portable."""
    cells: int
    """The training rows times the features."""
    copied: int
    """The bytes of features that it makes for all rows, by transforming or by tuning them."""

    def demand(self) -> Demand:
        own = self._learner.demand(self.cells)
        return own._replace(memory=own.memory + 2 * self.copied)

    @property
    def libraries(self) -> tuple[str, ...]:
        return self._learner.libraries

    @property
    def _learner(self) -> Learner:
        assert isinstance(self.plan.model, Learner)
        return self.plan.model


@dataclass(frozen=True)
class Assignment:
    """One fold's rows, which the tasks of all its symbols share."""

    number: int
    rows: Packed
    fitted: Packed
    tail: Packed
    test: Packed
    data: str | None
    """The data's hash, where results are kept. Only then are models saved and explained."""

    @cached_property
    def identity(self) -> str:
        return digest(self.number, self.data, self.rows.bits, self.test.bits)


class _Ground(NamedTuple):
    problem: Problem
    prepared: Prepared
    test: Ints
    fitters: dict[Any, Callable[[], Fitted]]


@dataclass(frozen=True)
class FitTask(StudyTask):
    """Gives `outputs`, `transforms`, `file/...`, `table/...` and all symbols' `common/...`."""

    assignment: Assignment
    symbol: str | None
    """None for a pooled model."""

    @cached_property
    def key(self) -> str | None:
        identity = fit_identity(self.plan)
        more = self.assignment.identity, self.symbol, self.plan.importance
        return identity and digest(identity, *more)

    def __call__(self, bench: Bench) -> Bundle:
        if self.symbol is None:
            ground = self._ground(bench)
        else:
            ground = bench.latest.get(self.assignment.identity, partial(self._ground, bench))
        problem, (train, _, transforms), rows, fitters = ground
        model = fitters[self.symbol]()
        if self.symbol is not None:
            span = problem.samples.spans()[self.symbol]
            train, rows = train.at(rows_of(span, train.rows)), rows_of(span, rows)
        result: Bundle = {"outputs": model.forecast(train.at(rows))} if len(rows) else {}
        result["transforms"], common = transforms.stored, transforms.tables()
        if self.plan.select:
            common["selected"] = pl.DataFrame({"feature": train.names})
        parts: dict[str, dict[str, Any]] = {"common": common, "table": model.tables()}
        if self.assignment.data:
            parts["table"] |= explain(problem, model, train, rows, len(fitters))
            parts["file"] = files_of(model.save)
        return result | {f"{k}/{name}": v for k, own in parts.items() for name, v in own.items()}

    def _ground(self, bench: Bench) -> _Ground:
        problem, given = bench.problem(self.plan), self.assignment
        prepared = prepare(problem, given.rows.rows, Fold(given.fitted.rows, given.tail.rows))
        fitters: dict[Any, Any] = {None: partial(learn, problem, prepared, given.number)}
        if self.symbol is not None:
            (train, tail, _), seed = prepared, seed_of(problem, given.number)
            fitters = symbol_fitters(
                learner_of(problem), train, tail, problem.samples.spans(), seed
            )
        return _Ground(problem, prepared, given.test.rows, fitters)


def in_working_order(folds: list[list[FitTask]]) -> list[FitTask]:
    """Later folds are usually larger, and so go first. A fold's first task prepares it for its
    other symbols, so it starts halfway through the fold before, and none of them waits."""
    ordered = folds[-1][:1]
    for (_, *rest), following in pairwise([*reversed(folds), []]):
        ordered += [*rest[: len(rest) // 2], *following[:1], *rest[len(rest) // 2 :]]
    return ordered


def part_of(result: Bundle, part: str) -> dict[str, Any]:
    start = f"{part}/"
    return {name.removeprefix(start): result[name] for name in result if name.startswith(start)}
