"""The sections of a run's report. Each is a function that gives None where it does not apply."""

from collections.abc import Callable

from outsample.report.blocks import Section
from outsample.report.sections import evidence, forecasts, labels, record, results, trades
from outsample.study.run import Run

SECTIONS: list[Callable[[Run], Section | None]] = [
    results.equity,
    trades.candles,
    results.drawdown,
    evidence.evidence,
    results.statistics,
    results.folds,
    results.blocks,
    results.costs,
    labels.labels,
    forecasts.scores,
    forecasts.bins,
    forecasts.importance,
    forecasts.loss,
    record.timeline,
    record.data,
    record.study,
]
