"""Splits that train only on the past."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.core.wording import counted
from outsample.splits.base import MOST_FOLDS, BaseSplit, Share
from outsample.splits.spans import NEVER, Fold, Spans


class _Forward(BaseSplit):
    """Its dates are a row for each fold: training starts, testing starts, testing stops."""

    def each_fold(self, spans: Spans, dates: Ints) -> Iterator[Fold]:
        for since, first, stop in dates:
            yield Fold(spans.known_before(first, since), spans.between(first, stop))


class WalkForward(_Forward):
    """Test consecutive blocks, each with a model trained on what came before it."""

    kind: Literal["walk_forward"] = "walk_forward"
    folds: int = Field(5, ge=1, le=MOST_FOLDS)
    """The number of test blocks."""
    test: Share | date | None = None
    """The share that is tested, or its first day. By default, all but one block's worth."""
    window: Literal["expanding", "rolling"] | PositiveInt = "expanding"
    """Train on all the past, on as many bars as the first fold has, or on this many bars."""

    def dates(self, moments: Ints) -> Ints:
        test = self.test or self.folds / (self.folds + 1)
        return _dates(moments, test, self.folds, self.window)


class Holdout(_Forward):
    """Train once on the start, and test the end."""

    kind: Literal["holdout"] = "holdout"
    test: Share | date = 0.3
    """The share that is tested, or its first day."""
    train: Share | None = None
    """The share, from the start, that trains. By default, all that comes before the test."""

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.train and isinstance(self.test, float) and round(self.train + self.test, 9) > 1:
            raise ValueError("'train' and 'test' add up to more than 1. Lower one of them.")
        return self

    def dates(self, moments: Ints) -> Ints:
        dates = _dates(moments, self.test, 1, "expanding")
        if self.train is None:
            return dates
        # A fourth date, at which training stops.
        return np.column_stack([dates, moments[[int(len(moments) * self.train)]]])

    def each_fold(self, spans: Spans, dates: Ints) -> Iterator[Fold]:
        ((train, test),) = super().each_fold(spans, dates[:, :3])
        yield Fold(train[spans.start[train] < dates[0, 3]] if self.train else train, test)


def _dates(moments: Ints, test: float | date, folds: int, window: str | int) -> Ints:
    if isinstance(test, date):
        midnight = int(datetime.combine(test, time(), UTC).timestamp()) * 1_000_000
        untested = int(np.searchsorted(moments, midnight, side="right"))
    else:
        untested = len(moments) - round(len(moments) * test)
    if not 0 < untested <= len(moments) - folds:
        raise InputError(
            f"Too few rows: of {len(moments):,} usable bars, the split leaves {untested:,} to "
            f"train and {len(moments) - untested:,} to test in {counted(folds, 'fold')}. "
            "Give more data, or change split.test or split.folds."
        )
    firsts = untested + np.arange(folds) * (len(moments) - untested) // folds
    length = {"expanding": len(moments), "rolling": untested}.get(str(window)) or int(window)
    since = moments[np.maximum(firsts - length, 0)]
    return np.column_stack([since, moments[firsts], [*moments[firsts[1:]], NEVER]])
