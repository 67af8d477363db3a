"""Bars become what a model learns from: features, labels and the rows that can be used."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import floats, symbol_edges
from outsample.core.errors import InputError
from outsample.core.forecast import Forecast
from outsample.core.samples import Samples
from outsample.data import Market, carry_forward
from outsample.features import compute_features
from outsample.features.base import BaseFeature
from outsample.models import Given
from outsample.splits import Fold, Spans
from outsample.study.schema import Plan
from outsample.trading import Orders


@dataclass(frozen=True)
class Problem:
    """Each frame and array has a row for every bar. `samples.rows` are those past the warm-up."""

    plan: Plan
    market: Market
    labels: pl.DataFrame
    spans: Spans
    samples: Samples

    @property
    def bars(self) -> pl.DataFrame:
        return self.market.bars

    def labelled(self, rows: Ints) -> Ints:
        return rows[~np.isnan(self.samples.all_labels[rows])]

    def lean(self, rows: Ints, forecast: Floats) -> Floats:
        """A forecast as rules take it. A meta-label's follows its side or stays out."""
        if not self.plan.label.follows:
            return forecast
        side = floats(self.labels["side"].fill_null(0))[rows]
        return np.asarray(0.5 + side * (forecast - 0.5).clip(min=0))

    def orders(self, bars: pl.DataFrame, lean: Floats) -> Orders:
        plan = self.plan
        forecast = Forecast(plan.forecast_kind, lean, plan.label.horizon)
        return plan.rule.orders(bars, forecast, plan.backtest.round_trip)

    def folds(self, dates: Ints) -> list[Fold]:
        rows = self.samples.rows
        folds = self.plan.split.folds_at(self.spans.at(rows), dates)
        return [Fold(self.labelled(rows[train]), rows[test]) for train, test in folds]


def feature_bars(plan: Plan, market: Market) -> pl.DataFrame:
    """The bars that features see. Only they see filled ones, so nothing can trade on those."""
    fill = plan.data.fill
    return carry_forward(market.bars, market.sessions, fill) if fill else market.bars


def pose(plan: Plan, market: Market, steps: Sequence[BaseFeature] | None = None) -> Problem:
    """`steps` stand in for the plan's features, where their values are already at hand."""
    bars, seen = market.bars, feature_bars(plan, market)
    frame = compute_features(steps or plan.features, seen)
    if not frame.width and not isinstance(plan.model, Given):
        raise InputError(f"No feature is left to learn from. {' '.join(market.notes[-1:])}")
    if frame.width and plan.data.fill:
        frame = frame.filter(~seen["filled"])
    features = frame.to_numpy(order="c") if frame.width else np.empty((bars.height, 0), np.float32)
    labels = plan.label.compute(_with_features(bars, frame, plan.label.follows))
    rows = _past_warm_up(features, symbol_edges(bars))
    if not len(rows):
        empty = [column.name for column in frame if column.null_count() == len(column)]
        raise InputError(
            f"Too few rows: {', '.join(empty) or 'some feature'} never gets a value in "
            f"{bars.height:,} bars. Give more data, or use features with shorter periods."
        )
    names, classes = tuple(frame.columns), plan.label.classes
    samples = Samples(rows, names, features, floats(labels["label"]), classes)
    return Problem(plan, market, labels, Spans.of(labels), samples)


def _with_features(bars: pl.DataFrame, features: pl.DataFrame, wanted: str | None) -> pl.DataFrame:
    """A meta-label's side may be a feature rather than a column of the data."""
    return bars.with_columns(features[wanted]) if wanted and wanted in features else bars


def _past_warm_up(features: Floats, edges: Ints) -> Ints:
    """A symbol's rows from the first by which every feature has had a value."""
    rows = [np.arange(0)]
    for first, stop in pairwise(edges):
        known = ~np.isnan(features[first:stop])
        if known.any(axis=0).all():
            rows.append(np.arange(first + known.argmax(axis=0).max(initial=0), stop))
    return np.concatenate(rows)
