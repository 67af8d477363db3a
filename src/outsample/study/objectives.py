"""Scoring forecasts of some training rows, to choose a trial or a checkpoint. Higher is better."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from outsample.core.arrays import Floats, Ints, distinct
from outsample.core.bars import symbol_edges
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.core.scores import LOSSES, Scorer, TradingScore
from outsample.evidence.classes import Classified
from outsample.evidence.quantiles import pinball
from outsample.evidence.scores import score_amounts
from outsample.study.hedging import hedged_as_labelled
from outsample.study.problem import Problem
from outsample.trading.tape import Tape

UNDEFINED = {"auc": 0.5, "hit_rate": 0.5}  # Any other score is then 0, as for not trading.


def score(
    objective: str, problem: Problem, rows: Ints, outputs: Floats, unseen: Ints, min_trades: int = 0
) -> float:
    """`unseen` are the sorted times of the outer fold's test rows, which no trade may span."""
    if objective in get_args(TradingScore):
        if (value := Trading(problem, rows, unseen).score(objective, outputs, min_trades)) is None:
            raise InputError(
                f"it made fewer than {min_trades:,} trades in an inner fold. "
                "Lower tune.min_trades, or loosen the rule."
            )
        return value
    value = _accuracy(objective, problem.samples.at(rows), outputs, problem.plan.quantiles)
    return UNDEFINED.get(objective, 0.0) if value is None else value


def scorer(monitor: str, problem: Problem, min_trades: int) -> Scorer:
    """For a model to call at each check, on one validation tail or on one for each symbol."""
    prepared: dict[int, Trading] = {}

    def of(validation: Samples, outputs: Floats) -> float | None:
        if monitor not in get_args(TradingScore):
            return _accuracy(monitor, validation, outputs, problem.plan.quantiles)
        if (first := int(validation.rows[0])) not in prepared:
            prepared[first] = Trading(problem, validation.rows, _skipped(problem, validation))
        return prepared[first].score(monitor, outputs, min_trades)

    return of


def _accuracy(
    objective: str, samples: Samples, outputs: Floats, levels: tuple[float, ...]
) -> float | None:
    if objective == "pinball":
        return -float(pinball(samples.labels, outputs[:, -1, 1:], levels).mean())
    if samples.classes:
        value = Classified(samples.targets.astype(np.int64), outputs).scores()[objective]
    else:
        value = score_amounts("value", samples.labels, samples.point(outputs))[objective]["model"]
    return -value if value is not None and objective in LOSSES else value


def _skipped(problem: Problem, validation: Samples) -> Ints:
    """The times of labelled bars that lie between a symbol's validation rows, as a test's can."""
    rows, starts = validation.rows, validation.starts()
    jumps = np.flatnonzero((np.diff(rows) > 1) & (np.diff(starts) == 0))
    between = [np.arange(rows[jump] + 1, rows[jump + 1]) for jump in jumps]
    return np.sort(problem.spans.start[problem.labelled(np.concatenate([rows[:0], *between]))])


@dataclass(frozen=True)
class _Stretch:
    places: Ints
    """Which of the scored rows it has."""
    bars: Ints
    tape: Tape


class Trading:
    """Each unbroken stretch of rows is a backtest of its own bars, closed at the last of them."""

    def __init__(self, problem: Problem, rows: Ints, unseen: Ints) -> None:
        self._problem, self._rows, self._stretches = problem, rows, []
        decided, edges = problem.spans.start, symbol_edges(problem.bars)
        # A hedge or a rank needs the other symbols; otherwise they would only stand idle.
        whole = problem.plan.label.hedged or problem.plan.rule.kind == "rank"
        wanted = np.repeat(whole | (np.diff(np.searchsorted(rows, edges)) > 0), np.diff(edges))
        numbers = np.searchsorted(unseen, decided[rows])
        for number in distinct(numbers):
            times = decided[rows[places := np.flatnonzero(numbers == number)]]
            if times.min() < times.max():
                bars = np.flatnonzero(wanted & (decided >= times.min()) & (decided <= times.max()))
                self._stretches.append(_Stretch(places, bars, Tape.of(problem.bars[bars])))

    def score(self, objective: str, outputs: Floats, min_trades: int = 0) -> float | None:
        """The stretches' mean, weighted by their rows. None with too few trades."""
        problem, total, trades = self._problem, 0.0, 0
        leans = problem.leans(self._rows, outputs)
        for stretch in self._stretches:
            tape, own = stretch.tape, np.full((len(stretch.bars), leans.shape[1]), np.nan)
            own[np.searchsorted(stretch.bars, self._rows[stretch.places])] = leans[stretch.places]
            orders = hedged_as_labelled(problem, tape, problem.orders(tape.bars, own), stretch.bars)
            scores = problem.plan.backtest.run(tape, orders).scores
            total += (scores[objective] or 0.0) * len(stretch.places)
            trades += scores["trades"]
        return total / len(self._rows) if trades >= min_trades else None
