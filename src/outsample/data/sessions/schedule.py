"""A timetable of the stretches in which a market trades."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outsample.core.arrays import Flags, Ints


@dataclass(frozen=True)
class Schedule:
    """One entry to each part of a session, in order: a lunch break makes two. All in ticks."""

    date: Ints
    open: Ints
    close: Ints

    def __len__(self) -> int:
        return len(self.date)

    def at(self, parts: Ints | Flags) -> Self:
        return type(self)(self.date[parts], self.open[parts], self.close[parts])

    def days(self) -> Self:
        """One entry to a session, from its first open to its last close."""
        dates, first, parts = np.unique(self.date, return_index=True, return_counts=True)
        return type(self)(dates, self.open[first], self.close[first + parts - 1])

    def part(self, times: Ints) -> Ints:
        """The part that holds each time, or else the next to open, or else the last."""
        return np.searchsorted(self.close[:-1], times, side="right")

    def overlaps(self, times: Ints, ends: Ints) -> Flags:
        """Whether the market is open at some moment of each `[time, end)`."""
        part = self.part(times)
        return (times < self.close[part]) & (ends > self.open[part])

    def day_ends(self, dates: Ints) -> Ints:
        """The `end` of the daily bars of these session dates."""
        last_part = np.searchsorted(self.date, dates, side="right") - 1
        # A half day in New Zealand is over before its date begins in UTC.
        return np.maximum(self.close[last_part], dates + 1_000_000)
