"""How much each training row counts."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import each_symbol, floats, ticks
from outsample.core.step import Step

HEAVIEST = 0.99  # the quantile at which |t| is capped, so that one straight line cannot rule


class Uniqueness(Step):
    """Labels that share bars with many others count less."""

    kind: Literal["uniqueness"] = "uniqueness"

    def compute(self, labels: pl.DataFrame, whole: pl.DataFrame | None = None) -> Floats:
        """For some rows of a label's output. `whole` is all of it, if rows have been left out."""
        every = labels if whole is None else whole
        clocks = dict(
            zip(every["symbol"].unique(maintain_order=True), each_symbol(every), strict=True)
        )
        weights = []
        for own in each_symbol(labels):
            clock = ticks(clocks[own["symbol"][0]]["end"])
            first, last = (np.searchsorted(clock, ticks(own[name])) for name in ("end", "known_at"))
            weights.append(average_uniqueness(first, last))
        return np.concatenate(weights)


class TValue(Step):
    """Clearer trends count more: the weight is the size of `trend_scan`'s t."""

    kind: Literal["t_value"] = "t_value"

    def compute(self, labels: pl.DataFrame, whole: pl.DataFrame | None = None) -> Floats:
        sizes = np.abs(floats(labels["t"]))
        return sizes.clip(max=np.quantile(sizes, HEAVIEST, method="lower"))


class Age(Step):
    """Older rows count less, along a straight line in time."""

    kind: Literal["age"] = "age"
    oldest: float = Field(0.5, ge=0, le=1)
    """The oldest training row's weight, where the newest has 1."""

    def compute(self, labels: pl.DataFrame, whole: pl.DataFrame | None = None) -> Floats:
        times = ticks(labels["end"])
        return np.interp(times, [times.min(), times.max()], [self.oldest, 1])


Weight = Annotated[Uniqueness | TValue | Age, Field(discriminator="kind")]


def average_uniqueness(first: Ints, last: Ints) -> Floats:
    """The mean, over the bars `first` to `last` of each label, of 1 / the labels alive there."""
    bars = int(last.max()) + 2
    alive = (np.bincount(first, minlength=bars) - np.bincount(last + 1, minlength=bars)).cumsum()
    shares = np.concatenate([[0], (1 / np.maximum(alive, 1)).cumsum()])
    return np.asarray((shares[last + 1] - shares[first]) / (last + 1 - first))


def weigh_rows(weights: Sequence[Weight], labels: pl.DataFrame, rows: Ints) -> Floats:
    """The product of the weights for these rows, with a mean of 1. Other rows play no part."""
    product = np.prod([weight.compute(labels[rows], labels) for weight in weights], axis=0)
    return np.asarray(product / product.mean()) if product.any() else np.ones(len(rows))
