"""Fitting one model: weights, selection and the validation tail all come from its training rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.labels.weights import weigh_rows
from outsample.models import Fitted, Learner
from outsample.study.problem import Problem

FEWEST_TRAINING_ROWS = 20
FINAL = 0  # the fit on all the data; folds count from 1


@dataclass(frozen=True)
class Fit:
    problem: Problem
    train: Samples
    """With the weights and the features that the model was given."""
    validation: Ints
    model: Fitted | None
    """None for a supplied forecast."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """What was chosen on the way."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The options that tuning chose, by dotted path. `problem` already has them."""

    def outputs(self, rows: Ints) -> Floats:
        assert self.model is not None
        return self.model.forecast(self.train.at(rows))


def fit_model(problem: Problem, rows: Ints, number: int) -> Fit:
    """A pure task: its seed comes from its identity, not from the order of work."""
    return learn(problem, *prepare(problem, rows, number), number)


def prepare(problem: Problem, rows: Ints, number: int) -> tuple[Samples, Ints]:
    """The weighted samples of the selected features, and the validation tail."""
    plan = problem.plan
    assert isinstance(plan.model, Learner)
    fitted_rows, tail = rows, rows[:0]
    if plan.model.validates and len(rows):
        fitted_rows, tail = problem.spans.hold_out_tail(rows, plan.split.validation)
    train = problem.samples.at(fitted_rows)
    _refuse_unlearnable(train, number)
    if plan.weights:
        weights = np.ones(problem.bars.height)
        weights[rows] = weigh_rows(plan.weights, problem.labels, rows)
        train = replace(train, all_weights=weights)
    if plan.select:
        train = plan.select.choose(train, problem.spans.at(train.rows))
    return train, tail


def learn(problem: Problem, train: Samples, tail: Ints, number: int) -> Fit:
    plan = problem.plan
    assert isinstance(plan.model, Learner)
    model = plan.model.fit(train, train.at(tail) if len(tail) else None, seed_of(problem, number))
    tables = {"selected": pl.DataFrame({"feature": train.names})} if plan.select else {}
    return Fit(problem, train, tail, model, tables)


def seed_of(problem: Problem, number: int) -> int:
    return int(np.random.SeedSequence([problem.plan.seed, number]).generate_state(1)[0] >> 1)


def _refuse_unlearnable(train: Samples, number: int) -> None:
    remedy = "Give more data, or use fewer folds or a shorter horizon."
    if len(train) < FEWEST_TRAINING_ROWS:
        raise InputError(
            f"Too few rows: after warm-up and purging, fold {number} has {len(train)} to train "
            f"on, of {len(train.all_labels):,} bars, and needs {FEWEST_TRAINING_ROWS}. {remedy}"
        )
    if train.classes and np.ptp(train.labels) == 0:
        raise InputError(
            f"Every training row of fold {number} has the same class, so there is nothing to "
            f"learn. {remedy}"
        )
