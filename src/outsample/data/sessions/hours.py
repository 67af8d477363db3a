"""Daily hours such as `09:30-11:30`, and the timetable that they make."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, as_times, ticks
from outsample.core.durations import HOUR, MINUTE
from outsample.core.errors import InputError
from outsample.data.sessions.schedule import Schedule

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Day, ...] = ("mon", "tue", "wed", "thu", "fri")
EVERY_DAY: tuple[Day, ...] = (*WEEKDAYS, "sat", "sun")

_CLOCK = r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])"
_DAWN = 6 * HOUR


def weekday(times: Ints) -> Ints:
    """Monday is 0."""
    return (times // DAY + 3) % 7  # 1970 began on a Thursday.


def wall_clock(times: Ints, zone: str) -> Ints:
    """What the clocks of `zone` showed, in ticks."""
    return ticks(as_times("", times).dt.convert_time_zone(zone).dt.replace_time_zone(None))


def spell(start: int, stop: int) -> str:
    """The hours between two ticks on a wall clock."""
    minutes = (start % DAY // MINUTE, ((stop - 1) % DAY + 1) // MINUTE)
    return "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in minutes)


def offsets(hours: Sequence[str]) -> Ints:
    """Each part's open and close, from the midnight that begins the session's date."""
    edges = [0]
    for text in hours:
        if not (match := re.fullmatch(rf"{_CLOCK} ?- ?{_CLOCK}", text)):
            raise InputError(f"'{text}' is not a span of hours. Write it like 09:30-16:00.")
        start, stop = (int(match[n]) * HOUR + int(match[n + 1]) * MINUTE for n in (1, 3))
        edges.append(edges[-1] + (start - edges[-1]) % DAY)
        edges.append(edges[-1] + ((stop - start) % DAY or DAY))
    if not hours or edges[-1] - edges[1] > DAY:
        raise InputError(
            "`hours` must list a session's parts in order, without overlap, within 24 hours."
        )
    middle = (edges[1] + edges[-1]) // 2  # An overnight session takes the date of most of it.
    return np.asarray(np.reshape(edges[1:], (-1, 2)) - middle // DAY * DAY)


def timetable(
    hours: Sequence[str], zone: str, days: Sequence[str], first: int, last: int
) -> Schedule:
    """The sessions dated from `first` to `last`. Hours know of no holidays."""
    dates = np.arange(first // DAY, last // DAY + 1) * DAY
    dates = dates[np.isin(weekday(dates), [EVERY_DAY.index(day) for day in days])]
    parts = offsets(hours)
    # A night part with a break after it, as in China, trades on Friday night for Monday.
    night = (parts[:, 0] < 0) & (parts[:, 1] <= _DAWN) & (parts[:, 1] < parts[-1, 1])
    days_shut = np.diff(dates, prepend=dates[0] - DAY) - DAY
    midnights = dates[:, None] - days_shut[:, None] * night
    opens, closes = (_in_utc((midnights + edge).ravel(), zone) for edge in parts.T)
    return Schedule(dates.repeat(len(parts)), opens, closes).at(opens < closes)


def _in_utc(clock: Ints, zone: str) -> Ints:
    def placed(times: Ints) -> pl.Series:
        naive = pl.Series(times).cast(pl.Datetime("us"))
        return naive.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")

    # A time that the clocks skipped counts as the hour after it, and a skipped day as empty.
    skipped = placed(clock + HOUR).fill_null(strategy="backward")
    return ticks(placed(clock).fill_null(skipped))
