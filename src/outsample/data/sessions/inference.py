"""The hours that intraday bars keep, for data that names no calendar."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Ints
from outsample.core.bars import DAY, ticks
from outsample.core.durations import HOUR, MINUTE
from outsample.data.sessions.calendars import ALWAYS, Sessions
from outsample.data.sessions.hours import EVERY_DAY, WEEKDAYS, spell, wall_clock, weekday

# One zone for each way of changing the clocks.
_ZONES = ("UTC", "America/New_York", "Europe/London", "Australia/Sydney")
_MINUTES = DAY // MINUTE
_SHORTEST_BREAK = 15  # minutes
_CHANCE = 1e-6  # how unlikely a break must be as a run of empty periods
_CURRENCIES = Sessions.model_construct(
    hours=("17:00-17:00",), timezone="America/New_York", days=WEEKDAYS
)


def infer(bars: pl.DataFrame, timezone: str | None = None) -> Sessions:
    """The narrowest regular hours that hold every bar. `timezone` is tried first."""
    times, ends = _stretches(bars)
    length = int(np.median(ticks(bars["end"]) - ticks(bars["time"]), overwrite_input=True))
    zones = list(dict.fromkeys([timezone or "UTC", *_ZONES]))
    for sessions in _candidates(times, ends, length, zones):
        if _holds(sessions, bars):
            return sessions
    return ALWAYS


def _candidates(times: Ints, ends: Ints, length: int, zones: list[str]) -> Iterator[Sessions]:
    counts = {zone: _days_open(times, ends, zone) for zone in zones}
    zone = min(zones, key=lambda zone: np.count_nonzero(counts[zone]))
    if hours := _hours(counts[zone], times, ends, length, zone):
        for days in (WEEKDAYS, ("mon", "tue", "wed", "thu", "sun"), EVERY_DAY):
            yield Sessions(hours=hours, timezone=zone, days=days)
    # With no daily break, only a weekend shows where one day ends and the next begins.
    weekends = (times[1:] - ends[:-1] >= 1.5 * DAY) & (weekday(ends[:-1] + DAY) >= 5)
    if weekends.any():
        yield Sessions(timezone=zones[0], days=WEEKDAYS)
        yield _CURRENCIES
        for zone in zones:
            first = int(((wall_clock(times[1:][weekends], zone) + DAY // 2) % DAY).min())
            start = (first - DAY // 2) // MINUTE * MINUTE
            yield Sessions(hours=(spell(start, start),), timezone=zone, days=WEEKDAYS)


def _holds(sessions: Sessions, bars: pl.DataFrame) -> bool:
    return bool(sessions.around(bars).overlaps(ticks(bars["time"]), ticks(bars["end"])).all())


def _stretches(bars: pl.DataFrame) -> tuple[Ints, Ints]:
    """The spans in which some symbol has a bar."""
    times, ends = ticks(bars["time"]), ticks(bars["end"])
    times, ends = _joined(times, ends, times[1:] != ends[:-1])  # This leaves few to sort.
    order = np.argsort(times)
    times, ends = times[order], np.maximum.accumulate(ends[order])
    return _joined(times, ends, times[1:] > ends[:-1])


def _joined(times: Ints, ends: Ints, pauses: Flags) -> tuple[Ints, Ints]:
    return times[np.append(True, pauses)], ends[np.append(pauses, True)]


def _days_open(times: Ints, ends: Ints, zone: str) -> Ints:
    """For each minute of the day in `zone`, how many of the spans' days hold it."""
    first = wall_clock(times, zone) // MINUTE
    last = np.maximum(-(-wall_clock(ends, zone) // MINUTE), first)
    changes = np.bincount(first % _MINUTES, minlength=_MINUTES)
    changes -= np.bincount(last % _MINUTES, minlength=_MINUTES)
    return np.asarray(changes.cumsum() + (last // _MINUTES - first // _MINUTES).sum())


def _runs(flags: Flags) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _hours(counts: Ints, times: Ints, ends: Ints, length: int, zone: str) -> tuple[str, ...]:
    """The parts between the breaks that recur each day, starting after the longest."""
    shift = int(counts.argmax())  # Counted from an open minute, no break wraps round.
    dates = len(np.unique(wall_clock(times, zone) // DAY))
    emptiness = max(0.0, 1 - counts[counts > 0].mean() / dates)
    passed = _days_open(times[:1], ends[-1:], zone)
    breaks = []
    for start, stop in _runs(np.roll(counts, -shift) == 0):
        seen = min(dates, int(passed[(start + shift) % _MINUTES]))
        recurs = seen >= (1 if stop - start >= _MINUTES / 2 else 2)
        periods = seen * (stop - start) * MINUTE / length
        if recurs and stop - start >= _SHORTEST_BREAK and emptiness**periods < _CHANCE:
            breaks.append(((start + shift) * MINUTE, (stop + shift) * MINUTE))
    if not breaks:
        return ()
    night = breaks.index(max(breaks, key=lambda edges: edges[1] - edges[0]))
    breaks = breaks[night:] + breaks[: night + 1]
    parts = [(before[1], after[0]) for before, after in pairwise(breaks)]
    # An opening auction's lone bar is a part of its own, or periods would count from 09:29.
    start, stop = parts[0]
    auction = length <= 5 * MINUTE and (start + length) % (HOUR // 2) == 0
    if auction and length % MINUTE == 0 and (stop - start) % DAY > length:
        parts[:1] = [(start, start + length), (start + length, stop)]
    return tuple(spell(*part) for part in parts)
