"""Fitting one model: weights, selection and the validation tail all come from its training rows."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.bars import symbol_edges
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.labels.weights import weigh_rows
from outsample.models import Fitted, Learner, PerSymbol
from outsample.models.checkpoints import Monitored
from outsample.models.per_symbol import Symbols, rows_of
from outsample.splits import Fold, Packed
from outsample.study.objectives import scorer
from outsample.study.problem import Problem
from outsample.transforms import FittedTransforms, fit_transforms

FEWEST_TRAINING_ROWS = 20
REMEDY = "Give more data, or use fewer folds or a shorter horizon."
FINAL = 0  # the fit on all the data; folds count from 1


class Prepared(NamedTuple):
    train: Samples
    """Weighted, with the features transformed and then selected."""
    tail: Ints
    """The rows that validate."""
    transforms: FittedTransforms


@dataclass(frozen=True)
class Fit:
    problem: Problem
    inputs: Samples
    """No rows, but the weights and the features that the model was given."""
    trained: Packed
    validated: Packed
    model: Fitted | None
    """None for a supplied forecast."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """What was chosen on the way."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The options that tuning chose, by dotted path. `problem` already has them."""
    transforms: FittedTransforms = field(default_factory=FittedTransforms)
    """`inputs` have been through them."""

    @classmethod
    def of(cls, problem: Problem, train: Samples, tail: Ints, model: Fitted | None) -> Self:
        return cls(problem, train.at(np.arange(0)), Packed(train.rows), Packed(tail), model)

    @property
    def train(self) -> Samples:
        """Its rows are unpacked each time."""
        return self.inputs.at(self.trained.rows)

    @property
    def validation(self) -> Ints:
        return self.validated.rows

    def outputs(self, rows: Ints) -> Floats:
        """NaN for the rows of a symbol that has no model of its own."""
        assert self.model is not None
        return self.model.forecast(self.inputs.at(rows))


def fit_model(problem: Problem, rows: Ints, number: int) -> Fit:
    """A pure task: its seed comes from its identity, not from the order of work."""
    return learn(problem, prepare(problem, rows, number), number)


def prepare(problem: Problem, rows: Ints, number: int) -> Prepared:
    plan = problem.plan
    assert isinstance(plan.model, Learner)
    if plan.model.scope == "per_symbol":
        fitted_rows, tail = _hold_out_each(problem, rows, number)
    else:
        fitted_rows, tail = _hold_out(problem, rows)
        _refuse_unlearnable(problem.samples.at(fitted_rows), number)
    train = problem.samples.at(fitted_rows).without_unlisted()
    transforms, train = fit_transforms(plan.transforms, train)
    if plan.weights:
        weights = np.ones(problem.bars.height)
        weights[rows] = weigh_rows(plan.weights, problem.labels, rows)
        train = replace(train, all_weights=weights)
    if plan.select:
        train = plan.select.choose(train, problem.spans.at(train.rows))
    return Prepared(train, tail, transforms)


def learn(problem: Problem, prepared: Prepared, number: int) -> Fit:
    plan, (train, tail, transforms) = problem.plan, prepared
    assert isinstance(plan.model, Learner)
    learner, seed = _with_scorer(plan.model, problem), seed_of(problem, number)
    if learner.scope == "per_symbol":
        model: Fitted = PerSymbol.fit(learner, train, tail, _symbols(problem), seed)
    else:
        model = learner.fit(train, train.at(tail) if len(tail) else None, seed)
    tables = {"selected": pl.DataFrame({"feature": train.names})} if plan.select else {}
    return replace(
        Fit.of(problem, train, tail, model),
        tables=tables | transforms.tables(),
        transforms=transforms,
    )


def answered(outputs: Floats) -> Flags:
    """The rows that have a forecast."""
    return ~np.isnan(outputs.reshape(len(outputs), -1)[:, 0])


def seed_of(problem: Problem, number: int) -> int:
    return int(np.random.SeedSequence([problem.plan.seed, number]).generate_state(1)[0] >> 1)


def _with_scorer(learner: Learner, problem: Problem) -> Learner:
    if isinstance(learner, Monitored) and learner.monitor != "loss":
        return learner.scored_by(scorer(learner.monitor, problem, learner.min_trades))
    return learner


def _symbols(problem: Problem) -> Symbols:
    edges = symbol_edges(problem.bars)
    spans = (range(first, stop) for first, stop in pairwise(edges))
    return dict(zip(problem.bars["symbol"].gather(edges[:-1]), spans, strict=True))


def _hold_out(problem: Problem, rows: Ints) -> Fold:
    plan = problem.plan
    if isinstance(plan.model, Learner) and plan.model.validates and len(rows):
        return problem.spans.hold_out_tail(rows, plan.split.validation)
    return Fold(rows, rows[:0])


def _hold_out_each(problem: Problem, rows: Ints, number: int) -> Fold:
    """Each symbol has its own tail, as it may start late or stop early. Some cannot be learnt."""
    parts = [_hold_out(problem, rows_of(span, rows)) for span in _symbols(problem).values()]
    kept = [part for part in parts if _learnable(problem.samples.at(part.train))]
    if not kept:
        raise InputError(
            f"Too few rows: after warm-up and purging, no symbol of fold {number} has "
            f"{FEWEST_TRAINING_ROWS} to train on, with more than one class where there are "
            f"classes. {REMEDY} Or set model.scope to pooled."
        )
    return Fold(*map(np.concatenate, zip(*kept, strict=True)))


def _learnable(train: Samples) -> bool:
    return len(train) >= FEWEST_TRAINING_ROWS and not (train.classes and np.ptp(train.labels) == 0)


def _refuse_unlearnable(train: Samples, number: int) -> None:
    if len(train) < FEWEST_TRAINING_ROWS:
        raise InputError(
            f"Too few rows: after warm-up and purging, fold {number} has {len(train)} to train "
            f"on, of {len(train.all_labels):,} bars, and needs {FEWEST_TRAINING_ROWS}. {REMEDY}"
        )
    if not _learnable(train):
        raise InputError(
            f"Every training row of fold {number} has the same class, so there is nothing to "
            f"learn. {REMEDY}"
        )
