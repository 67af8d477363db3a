"""The rule, replayed from a fixed start with the backtest's stops and targets."""

from dataclasses import replace

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats
from outsample.core.bars import SESSION_CLOSE, symbol_edges, ticks
from outsample.core.errors import InputError
from outsample.study.hedging import hedged_as_labelled
from outsample.study.predicting.forecaster import Forecaster
from outsample.study.predicting.newer import Studied
from outsample.study.problem import Problem
from outsample.trading import Backtest, Orders, Periodic, Position, Rank
from outsample.trading.rules import Holding
from outsample.trading.tape import Tape


def has_memory(forecaster: Forecaster) -> bool:
    """Whether a position can depend on more than its own moment's forecasts."""
    plan, rule = forecaster.plan, forecaster.plan.rule
    if forecaster.study.label.hedged:
        return True
    if isinstance(rule, Holding):
        return (rule.hold or plan.label.horizon) > 1
    if isinstance(rule, Periodic | Rank):
        return (rule.every or plan.label.horizon) > 1
    return not isinstance(rule, Position) or _has_stops(plan.backtest)


def replay(
    forecaster: Forecaster, studied: Studied, problem: Problem, traded: Flags, leans: Floats
) -> pl.DataFrame:
    """`position`, `share` or `units`, and any `stopped`, for each of the `traded` rows."""
    backtest, tape = problem.plan.backtest, Tape.of(problem.bars.filter(traded))
    orders = problem.orders(tape.bars, leans)
    # Of the run's symbols, so that no share depends on which others have had a bar yet.
    weights = backtest.weights or studied.weights
    total = sum(weights.get(symbol, 0) for symbol in studied.starts)
    shares = np.repeat([weights.get(name, 0) / total for name in tape.symbols], np.diff(tape.edges))
    if forecaster.study.label.hedged:
        whole = orders if orders.whole else Orders(orders.position * shares, orders.entry, True)
        orders = hedged_as_labelled(replace(problem, plan=forecaster.study), tape, whole, traded)

    stopped = _stopped(backtest, tape, orders) if _has_stops(backtest) else None
    position = (orders.position if stopped is None else orders.position * ~stopped) + 0.0  # not -0
    size = (
        {"units": position * backtest.units}
        if backtest.units
        else {"share": position if orders.whole else position * shares + 0.0}
    )
    return pl.DataFrame(
        {"position": position} | size | ({} if stopped is None else {"stopped": stopped})
    )


def _has_stops(backtest: Backtest) -> bool:
    return bool(backtest.stop_loss or backtest.take_profit)


def _stopped(backtest: Backtest, tape: Tape, orders: Orders) -> Flags:
    """The rows at whose end a stop or a target that has fired keeps the symbol flat."""
    trades, bars = backtest.run(tape, orders).trades, tape.bars
    if "ruin" in trades["exit_reason"]:
        raise InputError(
            "The replayed trades lost all of backtest.cash. Start afresh with --since."
        )
    fired = trades.filter(pl.col("exit_reason").is_in(["stop", "target"]))
    exits = bars.select("symbol", exit_time="time").with_row_index("row")
    fires = np.zeros(len(bars), np.bool_)
    fires[exits.join(fired, ["symbol", "exit_time"], "semi")["row"]] = True

    begins = np.zeros(len(bars), np.bool_)
    begins[symbol_edges(bars)[:-1]] = True
    renews = orders.entry | (np.diff(orders.position, prepend=0) != 0)
    if backtest.flat_at_close:
        closes = ticks(bars[SESSION_CLOSE])
        begins[1:] |= closes[1:] != closes[:-1]
        renews |= ticks(bars["end"]) >= closes
    # In each bar a session begins, then a stop fires, and then the rule decides. The last counts.
    latest = np.maximum.accumulate(np.where(begins | fires | renews, np.arange(len(bars)), 0))
    return np.asarray((fires & ~renews)[latest])
