"""The one path from bars to trades."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import symbol_edges
from outsample.data import Market
from outsample.evidence.daily import daily_returns
from outsample.study.folds import Tested, forecast_folds
from outsample.study.hedging import hedged_as_labelled
from outsample.study.problem import Problem
from outsample.study.progress import Progress
from outsample.study.schema import Plan
from outsample.study.scored import Panel, Scored
from outsample.study.workshop import open_workshop
from outsample.trading import Orders, Outcome
from outsample.trading.tape import Tape
from outsample.work import Work

LONG_STRETCH = 10_000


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
        return [self, *(trade(self.problem, self.every_fold, n) for n in range(2, count + 1))]

    @cached_property
    def daily(self) -> pl.DataFrame:
        return self.daily_of(self.outcome)

    def daily_of(self, outcome: Outcome) -> pl.DataFrame:
        return daily_returns(
            self.bars, outcome.equity, outcome.exposure, outcome.cash, outcome.closed_out
        )

    @cached_property
    def before_costs(self) -> dict[str, Any]:
        """The statistics of the same orders, traded for free."""
        return self.rerun(cost_bps=0).statistics

    def rerun(self, *, cost_bps: float | None = None, late: bool = False) -> Outcome:
        """The same orders at another cost a side, or each filled one bar late."""
        backtest, orders = self.plan.backtest, self.orders
        if cost_bps is not None:
            backtest = backtest.at_cost(cost_bps)
        if late:
            orders = orders.late(self.outcome.tape.edges[:-1])
        return backtest.run(self.outcome.tape, orders)

    @cached_property
    def forecasts(self) -> pl.DataFrame:
        rows = np.concatenate([fold.rows for fold in self.folds])
        forecast = pl.concat(map(_forecasts_of, self.folds))
        forecast = _rows_of(forecast, np.argsort(rows, kind="stable"))
        rows.sort(kind="stable")
        return _rows_of(self.problem.bars.select("symbol", "time"), rows).hstack(forecast)

    def scored(self) -> Scored:
        """Built on each call, since it is as long as the bars."""
        return Scored.of(self.problem.bars, self.folds)

    @cached_property
    def panel(self) -> Panel | None:
        """The scores across symbols, where there are several."""
        several = len(symbol_edges(self.problem.bars)) > 2
        return Panel.of(self.scored()) if several else None


def _rows_of(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """Where the rows lie in a few long stretches, as they usually do, nothing is copied."""
    stretches = np.flatnonzero(np.diff(rows) != 1) + 1
    if len(stretches) > len(rows) // LONG_STRETCH:
        return frame[rows]
    return pl.concat(frame.slice(own[0], len(own)) for own in np.split(rows, stretches))


def _forecasts_of(fold: Tested) -> pl.DataFrame:
    """With more than two classes, each one's probability has a column too, such as `p-1`."""
    classes, outputs = fold.fit.train.classes, fold.outputs
    several = outputs.ndim == 2 and len(classes) > 2
    each = {f"p{name}": outputs[:, place] for place, name in enumerate(classes) if several}
    return fold.fit.problem.labels.select("label")[fold.rows].select(
        fold=fold.number, label="label", forecast=fold.forecast, **each
    )


def run_chain(plan: Plan, market: Market, dates: Ints | None = None) -> Chain:
    """Features, labels, folds, forecasts, orders and the backtest. `dates` fixes the folds."""
    with open_workshop(plan, market, Work(), Progress()) as shop:
        return trade(shop.base, forecast_folds(shop, dates)[0])


def trade(problem: Problem, every_fold: list[Tested], path: int = 1) -> Chain:
    plan = problem.plan
    leans = np.full((problem.bars.height, 1 + len(plan.quantiles)), np.nan)
    folds = [fold.where(fold.paths == path) for fold in every_fold if path in fold.paths]
    for fold in folds:
        leans[fold.rows] = fold.leans
    decided = problem.spans.start
    first = int(decided[~np.isnan(leans[:, 0])].min())
    backtest, tape, tested = plan.backtest, Tape.of(problem.bars).since(first), decided >= first
    bars, leans = tape.bars, leans[tested]
    orders = folds[0].fit.problem.orders(bars, leans)
    for fold in folds[1:] if plan.tune else ():  # Each trades by the rule and horizon it chose.
        own = np.isin(np.flatnonzero(tested), fold.rows)
        others = fold.fit.problem.orders(bars, leans)
        if orders.whole != others.whole:
            orders, others = (backtest.of_whole_equity(tape, each) for each in (orders, others))
        orders = orders.overruled(own, others)
    orders = hedged_as_labelled(problem, tape, orders, tested)
    return Chain(problem, every_fold, folds, bars, orders, backtest.run(tape, orders))
