"""When the next bars are due, by the timetable and never by which rows came."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import accumulate

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, as_times, ticks
from outsample.core.durations import WEEK
from outsample.core.errors import InputError
from outsample.data.sessions import Sessions, exchanges
from outsample.data.sessions.hours import wall_clock, weekday
from outsample.data.sessions.schedule import Schedule
from outsample.data.spacing import is_dated, regular_length

WEEKEND = (5, 6)
MONTHS = {28: 1, 29: 1, 30: 1, 31: 1, 89: 3, 90: 3, 91: 3, 92: 3, 365: 12, 366: 12}  # by days
RECENT = 100  # bars that show how long the next will be

Advance = Callable[[Ints], Ints]


def upcoming(
    bars: pl.DataFrame, like: pl.DataFrame, count: int, sessions: Sessions | None, zone: str
) -> Iterator[Ints]:
    """One symbol's times, and then those of the bars due 1 to `count` later, on `zone`'s clock.

    The bars `like` show how long these are.
    """
    if (count or zone != "UTC") and like["time"].min() == like["time"].max():
        raise InputError("feature 'calendar': one bar does not show their spacing. Give more.")
    times = ticks(bars["time"])
    zone = "UTC" if is_dated(like) else zone  # A date is the same everywhere.
    advances = [_advance(bars, like, count, sessions, zone)] * count if count else []
    for due in accumulate(advances, lambda now, advance: advance(now), initial=times):
        yield wall_clock(due, zone)


def _advance(
    bars: pl.DataFrame, like: pl.DataFrame, count: int, sessions: Sessions | None, zone: str
) -> Advance:
    times, dated = ticks(bars["time"]), is_dated(like)
    if (usual := regular_length(like)) is None:
        raise InputError(
            f"feature 'calendar': the bars of {bars['symbol'][0]} have no fixed length, so it is "
            "not known when the next is due. Remove `ahead`."
        )
    spans = pl.Series(ticks(bars["end"]) - times)
    if usual > DAY:
        return _by_days(times, spans)
    longest = spans.rolling_max(RECENT, min_samples=1).to_numpy()  # A close cuts some short.
    lengths = np.full(len(times), DAY) if dated else longest
    if sessions is None:
        return _over_weekends(times, lengths, zone)
    if sessions.continuous:
        return lambda now: now + lengths
    schedule = _covering(sessions, times, count)
    if dated:
        return lambda now: schedule.date[_known(schedule.date, now, sessions)]
    return _by_session(schedule, lengths, sessions)


def _by_days(times: Ints, spans: pl.Series) -> Advance:
    """A week's bar may end on Friday, so long bars go by their usual spacing so far."""
    spacing = pl.Series(times).diff().rolling_quantile(0.5, "lower", RECENT, min_samples=1)
    days = (spacing.fill_null(spans) / DAY).round().cast(pl.Int64)
    months = days.replace_strict(MONTHS, default=None).cast(pl.String) + "mo"
    offsets = months.fill_null(days.cast(pl.String) + "d")
    return lambda now: ticks(as_times("", now).dt.offset_by(offsets))


def _over_weekends(times: Ints, lengths: Ints, zone: str) -> Advance:
    """A day of the weekend is skipped until the symbol has had a bar on one."""
    days = weekday(wall_clock(times, zone))
    shut = {day: ~np.logical_or.accumulate(days == day) for day in WEEKEND}

    def advance(now: Ints) -> Ints:
        due = now + lengths
        wanted = wall = wall_clock(due, zone)
        for day in WEEKEND:
            wanted = wanted + DAY * (shut[day] & (weekday(wanted) == day))
        due = due + (wanted - wall)
        return np.asarray(due + (wanted - wall_clock(due, zone)))  # The clocks may have changed.

    return advance


def _by_session(schedule: Schedule, lengths: Ints, sessions: Sessions) -> Advance:
    def advance(now: Ints) -> Ints:
        due = now + lengths
        own, later = schedule.part(now), _known(schedule.close, due, sessions)
        opens = schedule.open[np.minimum(own + 1, later)]
        # Bars count either from each open, or from the hour whenever the market opens.
        from_open = (now - schedule.open[own]) % lengths == 0
        on_grid = np.maximum(due, opens - (opens - now) % lengths)
        return np.where(later == own, due, np.where(from_open, opens, on_grid))

    return advance


def _covering(sessions: Sessions, times: Ints, count: int) -> Schedule:
    first = date(1970, 1, 1) + timedelta(microseconds=int(times[0]))
    if sessions.exchange and first < exchanges.covered(sessions.exchange)[0]:
        raise _uncovered(sessions)
    return sessions.schedule(int(times[0]), int(times[-1]) + count * WEEK)


def _known(edges: Ints, times: Ints, sessions: Sessions) -> Ints:
    """The place of the first edge after each time."""
    places = np.searchsorted(edges, times, side="right")
    if places.max() == len(edges):
        raise _uncovered(sessions)
    return places


def _uncovered(sessions: Sessions) -> InputError:
    return InputError(
        f"feature 'calendar': the sessions of {sessions} are not known for all the bars and "
        "those ahead. State the hours in its `calendar`, or leave that out."
    )
