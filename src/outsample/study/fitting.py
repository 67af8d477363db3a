"""Fitting one model: weights, selection and the validation tail all come from its training rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.labels.weights import weigh_rows
from outsample.models import Fitted, Learner, PerSymbol
from outsample.models.checkpoints import Monitored
from outsample.models.per_symbol import rows_of
from outsample.splits import Fold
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


def hold_out(problem: Problem, rows: Ints, number: int) -> Fold:
    """The training rows that are fitted, and the tail that validates."""
    assert isinstance(problem.plan.model, Learner)
    if problem.plan.model.scope == "per_symbol":
        return _hold_out_each(problem, rows, number)
    held = _hold_out(problem, rows)
    _refuse_unlearnable(problem.samples.at(held.train), number)
    return held


def prepare(problem: Problem, rows: Ints, held: Fold) -> Prepared:
    plan, (fitted_rows, tail) = problem.plan, held
    train = problem.samples.at(fitted_rows).without_unlisted()
    transforms, train = fit_transforms(plan.transforms, train)
    if plan.weights:
        weights = np.ones(problem.bars.height)
        weights[rows] = weigh_rows(plan.weights, problem.labels, rows)
        train = replace(train, all_weights=weights)
    if plan.select:
        train = plan.select.choose(train, problem.spans.at(train.rows))
    return Prepared(train, tail, transforms)


def learn(problem: Problem, prepared: Prepared, number: int) -> Fitted:
    """Its seed comes from its number, not from the order of work."""
    learner, seed, (train, tail, _) = learner_of(problem), seed_of(problem, number), prepared
    if learner.scope == "per_symbol":
        return PerSymbol.fit(learner, train, tail, problem.samples.spans(), seed)
    return learner.fit(train, train.at(tail) if len(tail) else None, seed)


def answered(outputs: Floats) -> Flags:
    """The rows that have a forecast."""
    return ~np.isnan(outputs.reshape(len(outputs), -1)[:, 0])


def seed_of(problem: Problem, number: int) -> int:
    return int(np.random.SeedSequence([problem.plan.seed, number]).generate_state(1)[0] >> 1)


def learner_of(problem: Problem) -> Learner:
    """The study's model, able to work out the score that it monitors."""
    learner = problem.plan.model
    assert isinstance(learner, Learner)
    if isinstance(learner, Monitored) and learner.monitor != "loss":
        return learner.scored_by(scorer(learner.monitor, problem, learner.min_trades))
    return learner


def _hold_out(problem: Problem, rows: Ints) -> Fold:
    plan = problem.plan
    if isinstance(plan.model, Learner) and plan.model.validates and len(rows):
        return problem.spans.hold_out_tail(rows, plan.split.validation)
    return Fold(rows, rows[:0])


def _hold_out_each(problem: Problem, rows: Ints, number: int) -> Fold:
    """Each symbol has its own tail, as it may start late or stop early. Some cannot be learnt."""
    parts = [_hold_out(problem, rows_of(span, rows)) for span in problem.samples.spans().values()]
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
