"""The stretch of time that each row reads, and purging by it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Ints, distinct

NEVER = np.iinfo(np.int64).max


class Fold(NamedTuple):
    """Row numbers. A list of folds is what scikit-learn takes as `cv=`."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class Spans:
    """Each row decides at `start`, and its label is known at `known`, or `NEVER`."""

    start: Ints
    known: Ints

    @classmethod
    def of(cls, labels: Any) -> Self:
        """From a Polars or pandas frame with `end` and `known_at`, as times or whole numbers."""
        start, known = (pl.Series(labels[name]) for name in ("end", "known_at"))
        if start.dtype.is_temporal():
            start, known = start.dt.epoch("us"), known.dt.epoch("us")
        return cls(
            start.cast(pl.Int64).to_numpy(), known.cast(pl.Int64).fill_null(NEVER).to_numpy()
        )

    def at(self, rows: Ints) -> Self:
        return type(self)(self.start[rows], self.known[rows])

    def moments(self) -> Ints:
        """The distinct deciding times, in order. Splits cut between these, for all symbols."""
        return distinct(self.start)

    def between(self, first: int, stop: int) -> Ints:
        return np.flatnonzero((self.start >= first) & (self.start < stop))

    def known_before(self, moment: int, since: int) -> Ints:
        return np.flatnonzero((self.known < moment) & (self.start >= since))

    def clear_of(self, test: Ints, moments: Ints, embargo: int = 0) -> Flags:
        """The labelled rows whose spans touch none of `test`'s, nor `embargo` moments after one."""
        if not len(test):
            return self.known < NEVER
        order = np.argsort(self.start[test], kind="stable")
        start, known = self.start[test][order], self.known[test][order]
        reach = np.maximum.accumulate(np.where(known == NEVER, start, known))
        # Spans that overlap are merged, which leaves few: as a rule, one.
        apart = np.flatnonzero(start[1:] > reach[:-1])
        firsts, lasts = start[[0, *(apart + 1)]], reach[[*apart, -1]]
        if embargo:
            after = np.searchsorted(moments, lasts, side="right") - 1 + embargo
            lasts = np.maximum(lasts, moments[np.minimum(after, len(moments) - 1)])
        # Of those that have not ended when a row starts, the first decides.
        begins = np.append(firsts, NEVER)[np.searchsorted(lasts, self.start)]
        return np.asarray(self.known < begins)

    def hold_out_tail(self, rows: Ints, share: float) -> Fold:
        """Cut the latest `share` of `rows` off for validation, and purge the rest against it."""
        spans = self.at(rows)
        moments = spans.moments()
        cut = moments[-max(1, round(len(moments) * share))]
        return Fold(rows[spans.known < cut], rows[spans.start >= cut])
