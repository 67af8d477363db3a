"""Scoring a trial's forecasts of some training rows. Higher is better."""

from typing import get_args

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.scores import LOSSES, TradingScore
from outsample.evidence.classes import Classified
from outsample.evidence.scores import score_amounts
from outsample.study.hedging import hedged_as_labelled
from outsample.study.problem import Problem
from outsample.trading.tape import Tape

UNDEFINED = {"auc": 0.5, "hit_rate": 0.5}  # Any other score is then 0, as for not trading.


def score(objective: str, problem: Problem, rows: Ints, outputs: Floats, unseen: Ints) -> float:
    """`unseen` are the sorted times of the outer fold's test rows, which no trade may span."""
    samples = problem.samples.at(rows)
    forecast = samples.point(outputs)
    if objective in get_args(TradingScore):
        return _traded(objective, problem, rows, forecast, unseen)
    if samples.classes:
        value = Classified(samples.targets.astype(np.int64), outputs).scores()[objective]
    else:
        value = score_amounts("value", samples.labels, forecast)[objective]["model"]
    if value is None:
        return UNDEFINED.get(objective, 0.0)
    return -value if objective in LOSSES else value


def _traded(objective: str, problem: Problem, rows: Ints, forecast: Floats, unseen: Ints) -> float:
    """Each unbroken stretch is a backtest of its own bars, closed at the last of them."""
    decided, lean = problem.spans.start, np.full(problem.bars.height, np.nan)
    lean[rows] = problem.lean(rows, forecast)
    stretches, total = np.searchsorted(unseen, decided[rows]), 0.0
    for stretch in np.unique(stretches):
        times = decided[rows[stretches == stretch]]
        if times.min() < times.max():
            within = (decided >= times.min()) & (decided <= times.max())
            bars = problem.bars.filter(within)
            tape, orders = Tape.of(bars), problem.orders(bars, lean[within])
            orders = hedged_as_labelled(problem, tape, orders, within)
            outcome = problem.plan.backtest.run(tape, orders)
            total += (outcome.statistics[objective] or 0.0) * len(times)
    return total / len(rows)
