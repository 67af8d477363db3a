"""Splits that train only on the past."""

from datetime import UTC, date, datetime, time
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.splits.base import MOST_FOLDS, BaseSplit, Share
from outsample.splits.spans import NEVER, Fold, Spans


class _Forward(BaseSplit):
    """Its dates are a row for each fold: training starts, testing starts, testing stops."""

    def folds_at(self, spans: Spans, dates: Ints) -> list[Fold]:
        return [
            Fold(spans.known_before(first, since), spans.between(first, stop))
            for since, first, stop in dates
        ]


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

    def dates(self, moments: Ints) -> Ints:
        return _dates(moments, self.test, 1, "expanding")


def _dates(moments: Ints, test: float | date, folds: int, window: str | int) -> Ints:
    if isinstance(test, date):
        midnight = int(datetime.combine(test, time(), UTC).timestamp()) * 1_000_000
        untested = int(np.searchsorted(moments, midnight, side="right"))
    else:
        untested = len(moments) - round(len(moments) * test)
    if not 0 < untested <= len(moments) - folds:
        raise InputError(
            f"Too few rows: of {len(moments):,} usable bars, the split leaves {untested:,} to "
            f"train and {len(moments) - untested:,} to test in {folds} fold(s). "
            "Give more data, or change split.test or split.folds."
        )
    firsts = untested + np.arange(folds) * (len(moments) - untested) // folds
    length = {"expanding": len(moments), "rolling": untested}.get(str(window)) or int(window)
    since = moments[np.maximum(firsts - length, 0)]
    return np.column_stack([since, moments[firsts], [*moments[firsts[1:]], NEVER]])
