"""The one path from bars to trades."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.data import Market
from outsample.evidence.daily import daily_returns
from outsample.models import Given
from outsample.study.folds import Tested, fold_dates, forecast_folds, take_given
from outsample.study.problem import Problem, pose
from outsample.study.progress import Progress
from outsample.study.schema import Plan
from outsample.trading import Orders, Outcome


@dataclass(frozen=True)
class Chain:
    """What each step gave. `bars` are those of the tested span, which `orders` follow.

    Where a split tests rows more than once, all but `every_fold` is of one path.
    """

    problem: Problem
    every_fold: list[Tested]
    folds: list[Tested]
    bars: pl.DataFrame
    orders: Orders
    outcome: Outcome

    @property
    def plan(self) -> Plan:
        return self.problem.plan

    @cached_property
    def paths(self) -> list["Chain"]:
        """This chain, and then one for each further path. They are never pooled."""
        count = max(int(fold.paths.max()) for fold in self.every_fold)
        return [self, *(_trade(self.problem, self.every_fold, n) for n in range(2, count + 1))]

    @cached_property
    def daily(self) -> pl.DataFrame:
        return self.daily_of(self.outcome)

    def daily_of(self, outcome: Outcome) -> pl.DataFrame:
        return daily_returns(self.bars, outcome.equity, outcome.exposure, outcome.cash)

    def rerun(self, *, cost_bps: float | None = None, late: bool = False) -> Outcome:
        """The same orders at another cost a side, or each filled one bar late."""
        backtest, orders = self.plan.backtest, self.orders
        if cost_bps is not None:
            charged = backtest.fee_bps + backtest.slippage_bps
            slippage = cost_bps * backtest.slippage_bps / charged if charged else 0
            costs = {"fee_bps": cost_bps - slippage, "slippage_bps": slippage}
            backtest = backtest.model_copy(update=costs)
        if late:
            orders = orders.late(self.outcome.tape.edges[:-1])
        return backtest.run(self.outcome.tape, orders)

    @cached_property
    def forecasts(self) -> pl.DataFrame:
        rows = np.concatenate([fold.rows for fold in self.folds])
        return pl.concat(map(_forecasts_of, self.folds))[np.argsort(rows, kind="stable")]


def _forecasts_of(fold: Tested) -> pl.DataFrame:
    """With more than two classes, each one's probability has a column too, such as `p-1`."""
    classes, outputs = fold.fit.train.classes, fold.outputs
    several = outputs.ndim == 2 and len(classes) > 2
    each = {f"p{name}": outputs[:, place] for place, name in enumerate(classes) if several}
    return fold.fit.problem.labels[fold.rows].select(
        "symbol", "time", fold=fold.number, label="label", forecast=fold.forecast, **each
    )


def run_chain(
    plan: Plan, market: Market, progress: Progress | None = None, dates: Ints | None = None
) -> Chain:
    """Features, labels, folds, forecasts, orders and the backtest. `dates` fixes the folds."""
    progress = progress or Progress()
    with progress.stage("features"):
        problem = pose(plan, market)
    if isinstance(plan.model, Given):
        folds = [take_given(plan.model, problem)]
    else:
        folds = forecast_folds(problem, fold_dates(problem) if dates is None else dates, progress)
    with progress.stage("backtest"):
        return _trade(problem, folds, path=1)


def _trade(problem: Problem, every_fold: list[Tested], path: int) -> Chain:
    plan, point = problem.plan, np.full(problem.bars.height, np.nan)
    folds = [fold.where(fold.paths == path) for fold in every_fold if path in fold.paths]
    for fold in folds:
        point[fold.rows] = fold.lean
    decided = problem.spans.start
    tested = decided >= decided[~np.isnan(point)].min()
    bars = problem.bars.filter(tested)
    orders = folds[0].fit.problem.orders(bars, point[tested])
    for fold in folds[1:] if plan.tune else ():  # Each trades by the rule and horizon it chose.
        own = np.isin(np.flatnonzero(tested), fold.rows)
        orders = orders.overruled(own, fold.fit.problem.orders(bars, point[tested]))
    return Chain(problem, every_fold, folds, bars, orders, plan.backtest.run(bars, orders))
