"""The tested rows whose label is known, and their scores across symbols."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.bars import basket_weights, symbol_edges, ticks
from outsample.evidence.panel import information_coefficients, weighted_correlation
from outsample.evidence.scores import correlation
from outsample.study.folds import Tested

STRETCHES = 60


@dataclass(frozen=True)
class Scored:
    """Plain arrays in the bars' order, which spare joins on symbol and time."""

    bars: pl.DataFrame
    kept: Flags
    """For each of `bars`, whether it is one of these rows."""
    label: Floats
    forecast: Floats

    @classmethod
    def of(cls, bars: pl.DataFrame, folds: list[Tested]) -> Self:
        label, forecast = np.full((2, bars.height), np.nan)
        for fold in folds:  # Tuned folds may differ in their labels.
            label[fold.rows] = fold.fit.train.at(fold.rows).labels
            forecast[fold.rows] = fold.forecast
        kept = ~np.isnan(label)
        return cls(bars, kept, label[kept], forecast[kept])

    def __len__(self) -> int:
        return len(self.label)

    @property
    def time(self) -> Ints:
        return ticks(self.bars["time"])[self.kept]


@dataclass(frozen=True)
class Panel:
    """The scores that need several symbols."""

    by_symbol: pl.DataFrame
    over_time: pl.DataFrame
    """The mean coefficients in stretches of equally many times."""
    overall: dict[str, Any]

    @classmethod
    def of(cls, scored: Scored) -> Self:
        label, forecast, basket = scored.label, scored.forecast, basket_weights(scored.bars)
        symbols = pairwise(symbol_edges(scored.bars))
        counts = [np.count_nonzero(scored.kept[first:stop]) for first, stop in symbols]
        each = [
            correlation(label[first:stop], forecast[first:stop])
            for first, stop in pairwise(np.cumsum([0, *counts]))
        ]
        by_symbol = pl.DataFrame(
            [list(basket), list(basket.values()), counts, each],
            {"symbol": pl.String, "weight": float, "rows": int, "correlation": float},
            orient="col",
        )
        weighted = weighted_correlation(label, forecast, np.repeat(by_symbol["weight"], counts))
        coefficients = information_coefficients(scored.time, label, forecast)
        means = pl.col("ic", "rank_ic").mean()
        over_time = (
            coefficients.group_by(
                stretch=pl.int_range(pl.len()) * STRETCHES // pl.len(), maintain_order=True
            )
            .agg(pl.col("time").first(), means, times=pl.len())
            .drop("stretch")
        )
        overall = {"weighted_correlation": weighted} | coefficients.select(means).row(0, named=True)
        return cls(by_symbol, over_time, overall)
