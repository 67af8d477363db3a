"""What is known of a fold's fit before its tasks run, and what they add."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic_core import to_json

from outsample.core.arrays import Floats, Ints
from outsample.core.files import Files
from outsample.core.samples import Samples
from outsample.models.per_symbol import merge_files, merge_tables, rows_of
from outsample.splits import Packed
from outsample.study.fit_tasks import Assignment, FitTask, part_of
from outsample.study.fitting import hold_out, learner_of
from outsample.study.problem import Problem
from outsample.study.schema import Plan
from outsample.transforms.fitted import FILE
from outsample.work import Bundle


@dataclass(frozen=True)
class Fit:
    """It holds the model only as its files, since it may have been fitted anywhere."""

    problem: Problem
    trained: Packed
    validated: Packed
    settings: dict[str, Any] = field(default_factory=dict)
    """The options that tuning chose, by dotted path. `problem` already has them."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """What was chosen on the way, and what the model has to show."""
    files: Files = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, rows: Ints, number: int) -> Self:
        fitted, tail = hold_out(problem, rows, number)
        return cls(problem, Packed(fitted), Packed(tail))

    @property
    def train(self) -> Samples:
        """Its rows are unpacked each time."""
        return self.problem.samples.at(self.trained.rows)

    @property
    def validation(self) -> Ints:
        return self.validated.rows

    def tasks(self, portable: Plan, assignment: Assignment) -> list[FitTask]:
        """One, or one for each symbol that has rows to learn from."""
        train = self.train
        counts: dict[Any, int] = {None: len(train)}
        if learner_of(self.problem).scope == "per_symbol":
            spans = self.problem.samples.spans().items()
            counts = {symbol: len(rows_of(span, train.rows)) for symbol, span in spans}
        copied = train.nbytes * bool(portable.transforms or self.settings)
        return [
            FitTask(portable, count * len(train.names), copied, assignment, symbol)
            for symbol, count in counts.items()
            if count
        ]

    def with_results(self, results: dict[Any, Bundle]) -> Self:
        """`results` are by symbol, or by None."""
        first = next(iter(results.values()))
        tables, files = part_of(first, "table"), part_of(first, "file")
        if None not in results:
            tables = merge_tables({name: part_of(own, "table") for name, own in results.items()})
            files = merge_files({name: part_of(own, "file") for name, own in results.items()})
        files[FILE] = first["transforms"]
        if self.settings:
            files["tuned.json"] = to_json(self.settings, indent=2)
        return replace(self, tables=self.tables | part_of(first, "common") | tables, files=files)

    def outputs(self, results: dict[Any, Bundle], rows: Ints) -> Floats:
        """NaN for the rows of a symbol that has no model of its own."""
        each = {symbol: own["outputs"] for symbol, own in results.items() if "outputs" in own}
        if None in each:
            return np.asarray(each[None])
        spans, like = self.problem.samples.spans(), next(iter(each.values()), np.empty(0))
        outputs = np.full((len(rows), *like.shape[1:]), np.nan)
        for symbol, own in each.items():
            first = np.searchsorted(rows, np.array(spans[symbol].start, rows.dtype))
            outputs[first : first + len(own)] = own
        return outputs
