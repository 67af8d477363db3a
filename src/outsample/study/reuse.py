"""What trials share: features, selections, forests and forecasts are each made once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from outsample.core.arrays import Floats
from outsample.features.base import BaseFeature
from outsample.features.shared import Shared
from outsample.models import Forest, Learner
from outsample.splits import Fold
from outsample.study.fitting import learn, prepare, seed_of
from outsample.study.problem import Problem, pose
from outsample.study.schema import Plan

MEMO_BYTES = 250_000_000

Value = TypeVar("Value")


class Memo:
    """Keeps what was last used, as far as values of about `size` bytes fit in `MEMO_BYTES`."""

    def __init__(self, size: int, least: int = 1) -> None:
        self._room = max(least, MEMO_BYTES // max(size, 1))
        self._kept: dict[str, Any] = {}

    def get(self, identity: object, make: Callable[[], Value]) -> Value:
        key = repr(identity)  # Steps that hold a dict have no hash.
        value = self._kept[key] = self._kept.pop(key) if key in self._kept else make()
        if len(self._kept) > self._room:
            del self._kept[next(iter(self._kept))]
        return value


class Problems:
    """The problems of a study's variants."""

    def __init__(self, base: Problem) -> None:
        self._market, steps = base.market, len(base.plan.features)
        self._features = Memo(
            max(24 * base.bars.height, base.samples.nbytes // max(steps, 1)), least=2 * steps
        )
        self._posed = Memo(2 * base.samples.nbytes + 64 * base.bars.height)

    def of(self, plan: Plan) -> Problem:
        def make() -> Problem:
            return pose(plan, self._market, self._held)

        return replace(self._posed.get((plan.features, plan.label), make), plan=plan)

    def _held(self, step: BaseFeature, bars: pl.DataFrame) -> pl.DataFrame | Shared:
        # A label's column is kept from features, so labels differ in what a feature may see.
        return self._features.get((step, bars.columns), lambda: step.held(bars))


class Forecasts:
    """The outputs of a study's variants for the test rows of one inner fold."""

    def __init__(self, base: Problem, fold: Fold, number: int, folds: int) -> None:
        self._fold, self._number = fold, number
        size = 8 * folds * len(fold.test) * max(len(base.samples.classes), 1)
        self._prepared = Memo(folds * (base.samples.nbytes + 24 * base.bars.height))
        self._forests, self._outputs = Memo(20 * size), Memo(size)

    def of(self, problem: Problem) -> Floats:
        plan = problem.plan
        inputs = repr((plan.features, plan.transforms, plan.label, plan.weights, plan.select))
        return self._outputs.get(
            (inputs, plan.model, plan.trading_watched), lambda: self._forecast(problem, inputs)
        )

    def _forecast(self, problem: Problem, inputs: str) -> Floats:
        model, (rows, test), number = problem.plan.model, self._fold, self._number
        assert isinstance(model, Learner)
        prepared = self._prepared.get(
            (inputs, model.validates, model.scope), lambda: prepare(problem, rows, number)
        )
        if isinstance(model, Forest) and model.forests and model.scope == "pooled":
            train = prepared.train
            made: list[Floats] = self._forests.get((inputs, dict(model) | {"forests": 1}), list)
            return model.forecast_reusing(train, train.at(test), seed_of(problem, number), made)
        return learn(problem, prepared, number).outputs(test)
