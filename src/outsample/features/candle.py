"""The shape of one bar."""

from typing import Literal

import polars as pl

from outsample.core.bars import change
from outsample.features.base import BaseFeature

# Each shape is the return from one of a bar's prices to another.
SHAPES = {"range": ("low", "high"), "open_to_close": ("open", "close")}


class Range(BaseFeature):
    """The bar's high over its low, minus 1. Null from a low of 0."""

    kind: Literal["range"] = "range"

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        return _shape(bars, self.kind)


class OpenToClose(BaseFeature):
    """The return from the bar's open to its close. Null from an open of 0."""

    kind: Literal["open_to_close"] = "open_to_close"

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        return _shape(bars, self.kind)


def _shape(bars: pl.DataFrame, name: str) -> pl.DataFrame:
    return bars.select(change(*map(pl.col, SHAPES[name])).alias(name))
