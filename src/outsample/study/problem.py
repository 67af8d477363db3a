"""Bars become what a model learns from: features, labels and the rows that can be used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import floats, symbol_edges
from outsample.core.errors import InputError
from outsample.core.forecast import Forecast
from outsample.core.samples import Samples
from outsample.data import Market, carry_forward
from outsample.features.base import BaseFeature, distinct
from outsample.features.shared import Shared
from outsample.labels import Column, Price
from outsample.splits import Fold, PackedFolds, Spans
from outsample.study.schema import Plan
from outsample.trading import Orders

Holder = Callable[[BaseFeature, pl.DataFrame], pl.DataFrame | Shared]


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

    def leans(self, rows: Ints, outputs: Floats) -> Floats:
        """Each row's forecast as rules take it, and then its quantiles.

        A meta-label's forecast follows its side or stays out.
        """
        if outputs.ndim == 3:
            return outputs[:, -1]
        forecast = self.samples.point(outputs)
        if self.plan.label.follows:
            side = floats(self.labels["side"].fill_null(0))[rows]
            forecast = 0.5 + side * (forecast - 0.5).clip(min=0)
        return forecast[:, None]

    def orders(self, bars: pl.DataFrame, leans: Floats) -> Orders:
        plan, (point, *quantiles) = self.plan, leans.T
        bands = dict(zip(plan.quantiles, quantiles, strict=True))
        of_price = isinstance(plan.label, Price)
        forecast = Forecast(plan.forecast_kind, point, plan.label.horizon, bands, of_price)
        return plan.rule.orders(bars, forecast, plan.backtest.round_trip)

    def folds(self, dates: Ints) -> PackedFolds:
        rows = self.samples.rows
        folds = self.plan.split.each_fold(self.spans.at(rows), dates)
        return PackedFolds(Fold(self.labelled(rows[train]), rows[test]) for train, test in folds)


def feature_bars(plan: Plan, market: Market) -> pl.DataFrame:
    """The bars that features see. Only they see filled ones, so nothing can trade on those."""
    bars, fill = market.bars, plan.data.fill
    if isinstance(label := plan.label, Column):
        bars = bars.drop(name for name in bars.columns if name.lower() == label.name.lower())
    return carry_forward(bars, market.sessions, fill) if fill else bars


def pose(plan: Plan, market: Market, hold: Holder | None = None) -> Problem:
    """`hold` gives each feature's values, where they may already be at hand."""
    bars = market.bars
    # Labels come first where they can, so that their working arrays are gone before features grow.
    labels = None if plan.label.follows else plan.label.compute(bars)
    samples = _unlabelled(plan, market, hold or (lambda step, seen: step.held(seen)))
    if labels is None:
        labels = plan.label.compute(_with_side(bars, samples, plan.label.follows))
    values = floats(labels["label"])
    labels = labels.with_columns(label=pl.Series(values, nan_to_null=True))  # one buffer for both
    firsts = symbol_edges(bars)[:-1]
    samples = replace(
        samples,
        all_labels=values,
        classes=plan.label.classes,
        firsts=firsts,
        symbols=tuple(bars["symbol"].gather(firsts)),
        prices=plan.label.path(bars),
    )
    market = replace(market, bars=plan.backtest.timed(bars, market.sessions))
    return Problem(plan, market, labels, Spans.of(labels), samples)


def _unlabelled(plan: Plan, market: Market, hold: Holder) -> Samples:
    bars, seen = market.bars, feature_bars(plan, market)
    parts = [hold(step, seen) for step in plan.features]
    own = [column for part in parts if isinstance(part, pl.DataFrame) for column in part]
    shared = [part for part in parts if isinstance(part, Shared)]
    names = distinct([column.name for column in own] + [n for part in shared for n in part.names])
    if not names and plan.needs_features:
        raise InputError(f"No feature is left to learn from. {' '.join(market.notes[-1:])}")
    real = ~seen["filled"].to_numpy() if plan.data.fill else slice(None)
    frame = pl.DataFrame(dict(zip(names, own, strict=False)))
    features = frame.to_numpy(order="c")[real] if own else np.empty((bars.height, 0), np.float32)
    clock = shared[0].clock.places[real] if shared else None
    rows = _past_warm_up(features, symbol_edges(bars), clock, shared)
    if not len(rows):
        empty = [column.name for column in frame if column.null_count() == len(column)]
        empty += [part.names[-1] for part in shared if part.ready.min() == len(part.clock)]
        raise InputError(
            f"Too few rows: {', '.join(empty) or 'some feature'} never gets a value in "
            f"{bars.height:,} bars. Give more data, or use features with shorter periods."
        )
    return Samples(rows, names, features, np.empty(0), shared=_side_by_side(shared), clock=clock)


def _side_by_side(shared: Sequence[Shared]) -> Floats | None:
    if len(shared) > 1:
        return np.hstack([part.values for part in shared])
    return shared[0].values if shared else None


def _with_side(bars: pl.DataFrame, samples: Samples, side: str | None) -> pl.DataFrame:
    """A meta-label's side may be a feature rather than a column of the data."""
    if side not in samples.names:
        return bars
    return bars.with_columns(pl.Series(side, samples.feature(side), nan_to_null=True))


def _past_warm_up(
    features: Floats, edges: Ints, clock: Ints | None, shared: Sequence[Shared]
) -> Ints:
    """A symbol's rows from the first by which each of its own features has had a value."""
    rows = [np.arange(0, dtype=np.int32)]
    for symbol, (first, stop) in enumerate(pairwise(edges)):
        known = ~np.isnan(features[first:stop])
        if known.any(axis=0).all():
            waits = known.argmax(axis=0).max(initial=0)
            if clock is not None:
                ready = max(part.ready[symbol] for part in shared)
                waits = max(waits, np.searchsorted(clock[first:stop], ready))
            rows.append(np.arange(first + waits, stop, dtype=np.int32))
    return np.concatenate(rows)
