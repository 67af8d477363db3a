"""Gathering the evidence that stands beside the verdict."""

from collections.abc import Sequence
from dataclasses import asdict
from math import sqrt
from typing import Any

import numpy as np
import polars as pl

from outsample.core.arrays import Ints, distinct
from outsample.core.bars import DAY, change
from outsample.evidence import remarks
from outsample.evidence.accuracy import Accuracy, diebold_mariano
from outsample.evidence.panel import per_symbol
from outsample.evidence.scores import correlation
from outsample.evidence.sharpe import Sharpe, interval, luckiest
from outsample.study.chain import Chain
from outsample.study.classifying import ClassForecasts
from outsample.study.scored import Scored
from outsample.study.trial import Trial
from outsample.trading.clock import yearly_rate

SHARPE_FIGURES = (
    "sharpe",
    "sharpe_low",
    "sharpe_high",
    "probabilistic_sharpe",
    "sharpe_of_luck",
    "deflated_sharpe",
    "days_needed",
)


def weigh(chain: Chain, scored: Scored, search: Sequence[Trial]) -> dict[str, Any]:
    """`scored` has the forecasts whose label is known, and `search` this study's trial first."""
    accuracy, echo, said = None, None, []
    # A position is a choice and not an estimate, so it has no error to compare.
    if chain.plan.forecast_kind != "position" and len(scored):
        accuracy, echo = _accuracy(chain, scored), _echo(chain, scored)
        said = remarks.on_forecast(accuracy, echo)
    late = chain.rerun(late=True).statistics["total_return"]
    return {
        "days_per_year": days_per_year(search[0].days),
        **_sharpe_figures(search),
        "late_return": late,
        "diebold_mariano": asdict(accuracy) if accuracy else None,
        "last_move_correlation": echo,
        "remarks": said + remarks.on_delay(chain.outcome.statistics["total_return"], late),
    }


def days_per_year(days: Ints) -> float:
    """How many such days the market has in a year."""
    times = days.astype(np.int64) * DAY
    return yearly_rate(times, int(times[-1]) + DAY)


def annual_sharpe(trial: Trial) -> float | None:
    sharpe = Sharpe.of(trial.net)
    return sharpe.ratio * sqrt(days_per_year(trial.days)) if sharpe else None


def _sharpe_figures(search: Sequence[Trial]) -> dict[str, float | None]:
    trial = search[0]
    if (sharpe := Sharpe.of(trial.net)) is None:
        return dict.fromkeys(SHARPE_FIGURES)
    yearly = sqrt(days_per_year(trial.days))
    # A leak counts as a try, but its ratio says nothing about the spread of luck.
    honest = (annual_sharpe(other) for other in search if not other.leaked)
    ratios = [ratio for ratio in honest if ratio is not None]
    luck = luckiest(len(search), float(np.var(ratios, ddof=1)) if len(ratios) > 1 else 0)
    low, high = interval(trial.net)
    figures = (
        sharpe.ratio * yearly,
        low * yearly,
        high * yearly,
        sharpe.probability_above(),
        luck,
        sharpe.probability_above(luck / yearly),
        sharpe.periods_needed(),
    )
    return dict(zip(SHARPE_FIGURES, figures, strict=True))


def _accuracy(chain: Chain, scored: Scored) -> Accuracy | None:
    """Symbols are averaged at each time, since they may all be the same bet."""
    if classes := ClassForecasts.of(chain):
        advantage = classes.naive.squared_errors() - classes.model.squared_errors()
    else:
        advantage = scored.label**2 - (scored.label - scored.forecast) ** 2
    time = scored.time
    moment = distinct(time).searchsorted(time)
    by_time = np.bincount(moment, advantage) / np.bincount(moment)
    return diebold_mariano(by_time, _overlap(chain, scored))


def _overlap(chain: Chain, scored: Scored) -> int:
    """How many forecasts are usually made while one label is open, and so share its errors."""
    spans = chain.problem.spans
    decided = spans.start[scored.kept]
    moments = distinct(decided)
    passed = moments.searchsorted(spans.known[scored.kept]) - moments.searchsorted(decided)
    return max(int(np.median(passed, overwrite_input=True)), 1)


def _echo(chain: Chain, scored: Scored) -> float | None:
    """The forecast's correlation with the move over the last bar or horizon, whichever is more."""
    if chain.plan.label.follows:  # The chance that a side pays has no direction.
        return None
    close, found = pl.col("close"), []
    for bars in {1, chain.plan.label.horizon}:
        moves = per_symbol(scored.bars, change(close.shift(bars), close))[scored.kept]
        known = ~np.isnan(moves)
        found.append(correlation(scored.forecast[known], moves[known]))
    return max((value for value in found if value is not None), default=None)
