"""Trading a residual forecast, in the test and in tuning alike."""

from outsample.core.arrays import Flags, Ints
from outsample.core.bars import floats
from outsample.study.problem import Problem
from outsample.trading import Orders
from outsample.trading.tape import Tape


def hedged_as_labelled(problem: Problem, tape: Tape, orders: Orders, rows: Flags | Ints) -> Orders:
    """A forecast of what the basket leaves unexplained is a bet on that alone."""
    if not problem.plan.label.hedged:
        return orders
    return problem.plan.backtest.hedged(tape, orders, floats(problem.labels["beta"])[rows])
