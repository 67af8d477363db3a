"""What all splits share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from outsample.core.arrays import Ints
from outsample.core.step import Step
from outsample.splits.spans import Fold, Spans

Share = Annotated[float, Field(gt=0, lt=1)]
MOST_FOLDS = 1000


class BaseSplit(Step):
    """Dates are chosen apart from rows, so that other data can be split at the same dates."""

    trains_on_future: ClassVar[bool] = False

    kind: str
    validation: Share = 0.2
    """The latest share of each fold's training rows, for models that stop early."""

    def split(self, labels: Any) -> list[Fold]:
        """Folds for a label's output, or any frame with `end` and `known_at`. Fits `cv=`."""
        spans = Spans.of(labels)
        return self.folds_at(spans, self.dates(spans.moments()))

    @abstractmethod
    def dates(self, moments: Ints) -> Ints:
        """Where to cut, given the distinct deciding times."""

    @abstractmethod
    def each_fold(self, spans: Spans, dates: Ints) -> Iterator[Fold]:
        """One at a time, since all the folds of a long table can outweigh it."""

    def folds_at(self, spans: Spans, dates: Ints) -> list[Fold]:
        return list(self.each_fold(spans, dates))

    def paths(self, spans: Spans, dates: Ints, fold: int) -> Ints:
        """The path, from 1, of each test row of a fold. Most splits test a row only once."""
        return np.ones(len(spans.start), np.int16)
