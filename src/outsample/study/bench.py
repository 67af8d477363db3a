"""What all of a study's tasks share. It goes to each process once."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from outsample.core.arrays import Ints
from outsample.core.identity import identity
from outsample.data import Market
from outsample.features.base import BaseFeature
from outsample.features.shared import Shared
from outsample.study.memo import MEMO_BYTES, Memo
from outsample.study.portable import Computed
from outsample.study.problem import Problem, pose
from outsample.study.schema import Plan


class Bench:
    """Every plan here is portable."""

    known: Ints | None = None
    """For tuning: the latest time by which any trial may know each row's label."""

    def __init__(self, plan: Plan, market: Market, computed: dict[str, pl.DataFrame]) -> None:
        self._computed = computed
        self.base = pose(plan, market, self._held)

    def __getstate__(self) -> dict[str, Any]:
        """Each process fills memos of its own."""
        return {name: getattr(self, name) for name in ("_computed", "base", "known")}

    def problem(self, plan: Plan) -> Problem:
        base, steps = self.base, (plan.features, plan.label)
        if identity(steps) != identity((base.plan.features, base.plan.label)):
            base = self._posed.get(steps, partial(pose, plan, base.market, self._held_once))
        return replace(base, plan=plan)

    @cached_property
    def latest(self) -> Memo:
        """For the work that a fold's tasks share, which can be as large as the features."""
        return Memo(MEMO_BYTES, least=2)

    @cached_property
    def _posed(self) -> Memo:
        return Memo(2 * self.base.samples.nbytes + 64 * self.base.bars.height)

    @cached_property
    def _features(self) -> Memo:
        base, steps = self.base, len(self.base.plan.features)
        size = max(24 * base.bars.height, base.samples.nbytes // max(steps, 1))
        return Memo(size, least=2 * steps)

    def _held(self, step: BaseFeature, bars: pl.DataFrame) -> pl.DataFrame | Shared:
        if isinstance(step, Computed):
            return self._computed[step.digest] if step.values is None else step.values
        return step.held(bars)

    def _held_once(self, step: BaseFeature, bars: pl.DataFrame) -> pl.DataFrame | Shared:
        # A label's column is kept from features, so labels differ in what a feature may see.
        return self._features.get((step, bars.columns), partial(self._held, step, bars))
