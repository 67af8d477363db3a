"""The sections of a run's report. Each is a function that gives None where it does not apply."""

from collections.abc import Callable

from outsample.report.blocks import Section
from outsample.report.sections import (
    classes,
    evidence,
    forecasts,
    labels,
    networks,
    prices,
    record,
    reliance,
    results,
    symbols,
    trades,
    tuning,
)
from outsample.study.run import Run

SECTIONS: list[Callable[[Run], Section | None]] = [
    results.equity,
    trades.candles,
    results.drawdown,
    evidence.evidence,
    results.paths,
    results.statistics,
    symbols.by_symbol,
    results.folds,
    results.blocks,
    results.costs,
    labels.labels,
    prices.against_actual,
    forecasts.scores,
    forecasts.bins,
    prices.step_errors,
    prices.generated,
    symbols.coefficients,
    classes.confusion,
    classes.roc,
    classes.calibration,
    reliance.importance,
    reliance.mda,
    reliance.shap,
    reliance.shap_summary,
    reliance.selected,
    networks.attention,
    forecasts.loss,
    networks.losses,
    networks.scores,
    networks.seeds,
    tuning.tuning,
    record.timeline,
    symbols.gaps,
    symbols.correlations,
    record.data,
    record.study,
]
