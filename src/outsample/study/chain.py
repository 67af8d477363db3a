"""The one path from bars to trades."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import symbol_edges
from outsample.core.forecast import Forecast
from outsample.data import Market
from outsample.evidence.daily import daily_returns
from outsample.models import Given
from outsample.study.folds import Tested, fold_dates, forecast_fold, make_folds, take_given
from outsample.study.problem import Problem, pose
from outsample.study.progress import Progress
from outsample.study.schema import Plan
from outsample.trading import Orders, Outcome


@dataclass(frozen=True)
class Chain:
    """What each step gave. `bars` are those of the tested span, which `orders` follow."""

    plan: Plan
    problem: Problem
    folds: list[Tested]
    bars: pl.DataFrame
    orders: Orders
    outcome: Outcome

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
            orders = Orders(np.roll(orders.position, 1), np.roll(orders.entry, 1))
            firsts = symbol_edges(self.bars)[:-1]
            orders.position[firsts] = orders.entry[firsts] = 0
        return backtest.run(self.bars, orders)

    @cached_property
    def forecasts(self) -> pl.DataFrame:
        parts = [
            self.problem.labels[fold.rows].select(
                "symbol", "time", fold=fold.number, label="label", forecast=fold.forecast
            )
            for fold in self.folds
        ]
        rows = np.concatenate([fold.rows for fold in self.folds])
        return pl.concat(parts)[np.argsort(rows, kind="stable")]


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
        split = make_folds(plan, problem, fold_dates(plan, problem) if dates is None else dates)
        folds = [
            forecast_fold(plan, plan.model, problem, fold, number)
            for number, fold in progress.each("folds", list(enumerate(split, 1)))
            if len(fold.test)
        ]
    with progress.stage("backtest"):
        return _trade(plan, problem, folds)


def _trade(plan: Plan, problem: Problem, folds: list[Tested]) -> Chain:
    point = np.full(problem.bars.height, np.nan)
    for fold in folds:
        point[fold.rows] = fold.forecast
    decided = problem.spans.start
    tested = decided >= decided[~np.isnan(point)].min()
    bars = problem.bars.filter(tested)
    forecast = Forecast(plan.forecast_kind, point[tested], plan.label.horizon)
    orders = plan.rule.orders(bars, forecast, plan.backtest.round_trip)
    return Chain(plan, problem, folds, bars, orders, plan.backtest.run(bars, orders))
