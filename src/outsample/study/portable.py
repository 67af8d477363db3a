"""A study as tasks take it: with the user's own code replaced by the values that it gave.

So no other process needs that code, and the values' hash stands for all that it read or imported.
"""

from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.bars import floats
from outsample.core.identity import identity
from outsample.data import Market
from outsample.features import Python, unwrapped
from outsample.features.base import BaseFeature
from outsample.labels import Column
from outsample.models import Sklearn
from outsample.models.recipes import UNSTORED, storable
from outsample.study.memo import Memo
from outsample.study.problem import feature_bars
from outsample.study.schema import Plan
from outsample.work import digest


class Computed(BaseFeature):
    digest: str
    values: Any = Field(None, repr=False)
    """None where the bench has them."""

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        values: pl.DataFrame = self.values
        return values


class Porter:
    def __init__(self, base: Plan, market: Market) -> None:
        self._market = market
        self._computed = Memo(32 * market.bars.height, least=2 * len(base.features))
        self.on_bench: dict[str, pl.DataFrame] = {}
        steps: tuple[BaseFeature, ...] = self.portable(base).features
        self.on_bench = {step.digest: step.values for step in steps if isinstance(step, Computed)}

    def portable(self, plan: Plan) -> Plan:
        features = tuple(self._portable(step, plan) for step in plan.features)
        return plan.model_copy(update={"features": features, "tune": None})

    def _portable(self, step: Any, plan: Plan) -> BaseFeature:
        if not any(isinstance(part, Python) for part in unwrapped([step])):
            return step  # type: ignore[no-any-return]

        def compute() -> Computed:
            frame = step.held(feature_bars(plan, self._market))
            arrays = (np.ascontiguousarray(floats(column)).data for column in frame)
            return Computed(digest=digest(frame.columns, *arrays), values=frame)

        hidden = plan.label.name if isinstance(plan.label, Column) else None  # from features
        computed = self._computed.get((step, hidden), compute)
        return Computed(digest=computed.digest) if computed.digest in self.on_bench else computed


def inputs_of(plan: Plan) -> str:
    """All of a portable study that decides what a model is given."""
    steps = plan.features, plan.transforms, plan.label, plan.weights, plan.select
    return identity((*steps, plan.split.validation))


def fit_identity(plan: Plan) -> str | None:
    """All of a portable study that decides a fit. None if code that we cannot see has a say."""
    if isinstance(plan.model, Sklearn) and not _is_known(storable(dict(plan.model))):
        return None
    return digest(inputs_of(plan), plan.model, plan.seed, plan.trading_watched)


def _is_known(recipe: Any) -> bool:
    """Whether every estimator in it comes from a library whose version is in the key."""
    if isinstance(recipe, dict):
        path = recipe.get("estimator")
        foreign = isinstance(path, str) and not path.startswith(("sklearn.", "lightgbm."))
        return not foreign and UNSTORED not in recipe and _is_known([*recipe.values()])
    return not isinstance(recipe, list) or all(map(_is_known, recipe))
