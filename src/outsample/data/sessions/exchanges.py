"""The calendars of exchange_calendars, which is slow to import and so waits until needed."""

from datetime import date
from functools import cache, lru_cache
from typing import Any

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, as_times
from outsample.core.errors import InputError, suggest
from outsample.data.sessions.schedule import Schedule

# Dates, as month * 100 + day, on which each exchange never opens. They rule most out for free.
_ALWAYS_SHUT = {
    "XNYS": (101, 704, 1225),
    "XSHG": (101, 501, 1001, 1002),
    "XHKG": (101, 1225, 1226),
    "XTKS": (101, 102, 103, 503, 1103),
    "XLON": (101, 1225, 1226),
    "XETR": (101, 501, 1225, 1226),
    "XTSE": (101, 701, 1225, 1226),
    "XASX": (101, 425, 1225, 1226),
    "XBOM": (126, 815, 1002),
}
_FEWEST_HOLIDAYS = 2
_MOST_MISSING = 0.005  # of sessions; two exchanges' holidays differ by several times this
_FIRST_YEAR, _LAST_YEAR = 1700, 2200  # within what pandas can hold


def canonical(name: str) -> str:
    """The calendar's own name: `NYSE` is `XNYS`."""
    import exchange_calendars

    names = {known.upper(): known for known in exchange_calendars.get_calendar_names()}
    if name.upper() not in names:
        raise InputError(f"unknown calendar '{name}'. {suggest(name, names.values())}")
    return str(exchange_calendars.resolve_alias(names[name.upper()]))


def zone(name: str) -> str:
    return str(_kind(name).tz)


@cache
def covered(name: str) -> tuple[date, date]:
    """The first and last dates for which the calendar knows its holidays."""
    first, last = _kind(name).bound_min(), _kind(name).bound_max()
    return (
        first.date() if first else date(_FIRST_YEAR, 1, 1),
        last.date() if last else date(_LAST_YEAR, 12, 31),
    )


def timetable(name: str, first: int, last: int) -> Schedule:
    """The sessions of the whole years around these ticks, as far as the calendar goes."""
    lowest, highest = covered(name)
    years = np.array([first, last], "datetime64[us]").astype("datetime64[Y]").astype(int) + 1970
    start, end = years.clip(lowest.year, highest.year).tolist()
    return _built(name, max(date(start, 1, 1), lowest), min(date(end, 12, 31), highest))


def recognise(dates: Ints, span: tuple[int, int]) -> str | None:
    """The one big exchange whose holidays are those of these dates, which lie within `span`."""
    days = (dates // DAY).astype("datetime64[D]")
    if len(days) < 2 or not np.is_busday(days).all():
        return None
    holidays = np.busday_count(days[0], days[-1]) + 1 - len(days)
    if not _FEWEST_HOLIDAYS <= holidays <= len(days) / 4:
        return None
    day = pl.col("date").dt
    seen = as_times("date", dates).to_frame().select(day.month().cast(int) * 100 + day.day())
    traded = set(seen.to_series().unique())
    matches = [
        name
        for name, shut in _ALWAYS_SHUT.items()
        if traded.isdisjoint(shut) and _fits(dates, timetable(name, *span).date)
    ]
    return matches[0] if len(matches) == 1 else None


def _fits(dates: Ints, sessions: Ints) -> bool:
    due = np.unique(sessions[(sessions >= dates[0]) & (sessions <= dates[-1])])
    return bool(np.isin(dates, due).all()) and len(due) - len(dates) <= _MOST_MISSING * len(due)


def _kind(name: str) -> Any:
    # The class tells its zone and bounds without the cost of building a calendar.
    from exchange_calendars.calendar_utils import global_calendar_dispatcher

    return global_calendar_dispatcher._calendar_factories[name]


@lru_cache(maxsize=32)
def _built(name: str, start: date, end: date) -> Schedule:
    import exchange_calendars

    table = exchange_calendars.get_calendar(name, start=str(start), end=str(end)).schedule
    dates = table.index.to_numpy("datetime64[us]").astype(np.int64)
    opens, lunch, resumes, closes = (
        table[edge].to_numpy("datetime64[us]").astype(np.int64)
        for edge in ("open", "break_start", "break_end", "close")
    )
    split = (opens < lunch) & (lunch < resumes) & (resumes < closes)
    parts = Schedule(
        np.concatenate([dates, dates[split]]),
        np.concatenate([opens, resumes[split]]),
        np.concatenate([np.where(split, lunch, closes), closes[split]]),
    )
    return parts.at(np.argsort(parts.open))
