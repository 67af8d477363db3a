"""Splits that also train on rows after those they test."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import combinations, pairwise
from math import comb
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from outsample.core.arrays import Flags, Ints
from outsample.core.errors import InputError
from outsample.splits.base import MOST_FOLDS, BaseSplit
from outsample.splits.spans import NEVER, Fold, Spans


class _Blocks(BaseSplit):
    """Its dates are the edges of consecutive blocks, some of which each fold tests."""

    trains_on_future = True

    embargo: float = Field(0.01, ge=0, lt=0.5)
    """The share of bars, after a test block's last label is known, that does not train either."""
    gap: int = Field(0, ge=0, le=10**9)
    """The bars on each side of a test block that do not train, whatever their labels read."""

    @property
    @abstractmethod
    def _sizes(self) -> tuple[int, int]:
        """The number of blocks, and how many of them a fold tests."""

    @property
    def _choices(self) -> list[tuple[int, ...]]:
        blocks, tested = self._sizes
        return list(combinations(range(blocks), tested))

    def dates(self, moments: Ints) -> Ints:
        blocks, _ = self._sizes
        if len(moments) < blocks:
            raise InputError(
                f"Too few rows: {len(moments):,} usable bars cannot make {blocks} blocks. "
                "Give more data, or use fewer."
            )
        # As in scikit-learn, the first blocks take the rows that are left over.
        size, spare = divmod(len(moments), blocks)
        firsts = np.arange(blocks) * size + np.minimum(np.arange(blocks), spare)
        return np.append(moments[firsts], NEVER)

    def each_fold(self, spans: Spans, dates: Ints) -> Iterator[Fold]:
        moments, blocks = spans.moments(), list(pairwise(dates))
        clear = [np.packbits(self._clear(spans, moments, *block)) for block in blocks]
        for choice in self._choices:
            test = np.concatenate([spans.between(*blocks[block]) for block in choice])
            bits = np.bitwise_and.reduce([clear[block] for block in choice])
            train = np.flatnonzero(np.unpackbits(bits).view(np.bool_))
            yield Fold(train, np.sort(test, kind="stable"))

    def _clear(self, spans: Spans, moments: Ints, first: int, stop: int) -> Flags:
        """The rows that may train while the block from `first` up to `stop` is tested."""
        embargo = int(len(moments) * self.embargo)
        clear = spans.clear_of(spans.between(first, stop), moments, embargo)
        if self.gap:
            places = np.searchsorted(moments, [first, stop]) + np.array([-self.gap, self.gap])
            since, until = np.append(moments, NEVER)[places.clip(0, len(moments))]
            clear &= (spans.start < since) | (spans.start >= until)
        return clear


class PurgedKFold(_Blocks):
    """Test each block in turn, training on the rest but for rows whose spans touch it."""

    kind: Literal["purged_kfold"] = "purged_kfold"
    folds: int = Field(5, ge=2, le=MOST_FOLDS)
    """The number of blocks."""

    @property
    def _sizes(self) -> tuple[int, int]:
        return self.folds, 1


class Combinatorial(_Blocks):
    """Test every choice of some blocks. The forecasts make several whole paths through the data."""

    kind: Literal["combinatorial"] = "combinatorial"
    groups: int = Field(6, ge=3, le=MOST_FOLDS)
    """The number of blocks."""
    tested: int = Field(2, ge=1)
    """How many of them each fold tests."""

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if self.tested >= self.groups:
            raise ValueError("'tested' must be less than 'groups', or nothing is left to train on.")
        if comb(*self._sizes) > MOST_FOLDS:
            raise ValueError(
                f"{self.tested} of {self.groups} groups makes over {MOST_FOLDS:,} folds. Use fewer."
            )
        return self

    @property
    def _sizes(self) -> tuple[int, int]:
        return self.groups, self.tested

    def paths(self, spans: Spans, dates: Ints, fold: int) -> Ints:
        """A block's first forecast goes to path 1, its second to path 2, and so on."""
        so_far = np.bincount(np.ravel(self._choices[: fold + 1]), minlength=self.groups)
        return so_far[np.searchsorted(dates, spans.start, side="right") - 1].astype(np.int16)
