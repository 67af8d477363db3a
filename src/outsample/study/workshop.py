"""A study's problem, and the means to have its tasks done."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from outsample.core.bars import symbol_edges
from outsample.core.errors import InputError
from outsample.data import Market
from outsample.study.bench import Bench
from outsample.study.portable import Porter
from outsample.study.problem import Problem
from outsample.study.progress import Progress
from outsample.study.schema import Plan
from outsample.work import Desk, Work, digest


@dataclass(frozen=True)
class Workshop:
    plan: Plan
    porter: Porter
    bench: Bench
    desk: Desk
    progress: Progress
    data: str | None
    """Stands for all that features and labels see. None where only forecasts are wanted."""

    @property
    def base(self) -> Problem:
        return replace(self.bench.base, plan=self.plan)

    def problem(self, plan: Plan) -> Problem:
        """Of a variant of the study."""
        return replace(self.bench.problem(self.porter.portable(plan)), plan=plan)


@contextmanager
def open_workshop(
    plan: Plan, market: Market, work: Work, progress: Progress, bars_hash: str | None = None
) -> Iterator[Workshop]:
    """Models are saved and explained, and can be cached, only where `bars_hash` is given."""
    if plan.rule.kind == "rank" and len(symbol_edges(market.bars)) == 2:
        raise InputError(
            "rule: 'rank' compares symbols, but the data has only one. "
            "Give more symbols, or choose another rule."
        )
    with progress.stage("features"):
        porter = Porter(plan, market)
        bench = Bench(porter.portable(plan), market, porter.on_bench)
    data = bars_hash and digest(bars_hash, market.sessions.model_dump_json(), plan.data.fill)
    with work.at(bench) as desk:
        yield Workshop(plan, porter, bench, desk, progress, data)
