"""What users say about a market's hours, and what we keep of it."""

from typing import Annotated, Any
from zoneinfo import available_timezones

import polars as pl
from pydantic import AfterValidator, Discriminator, Field, Tag

from outsample.core.bars import DAY, SESSION_CLOSE, as_times, ticks
from outsample.core.durations import WEEK
from outsample.core.errors import InputError, suggest
from outsample.core.step import Step
from outsample.data.sessions import exchanges, hours
from outsample.data.sessions.hours import EVERY_DAY, WEEKDAYS, Day
from outsample.data.sessions.schedule import Schedule
from outsample.data.spacing import is_dated, regular_length

WHOLE_DAY = ("00:00-24:00",)
_MARGIN = 2 * WEEK  # longer than a market's holidays, so that every time has a next session


def _known_zone(zone: str) -> str:
    if zone not in (zones := available_timezones()):
        raise InputError(f"unknown time zone '{zone}'. {suggest(zone, sorted(zones))}")
    return zone


def _ordered(spans: tuple[str, ...]) -> tuple[str, ...]:
    hours.offsets(spans)
    return spans


def _known_calendar(name: str) -> str:
    return name if name in ("24/7", "24/5") else exchanges.canonical(name)


Zone = Annotated[str, AfterValidator(_known_zone)]


class Hours(Step):
    """A market that keeps the same hours on each day that it opens."""

    hours: Annotated[tuple[str, ...], AfterValidator(_ordered)]
    """The parts of a session in order, such as `["09:30-11:30", "13:00-15:00"]`."""
    timezone: Zone
    """The zone of those hours, whose daylight saving they follow."""
    days: tuple[Day, ...] = Field(WEEKDAYS, min_length=1)
    """The days of the week that have a session."""


def _form(calendar: Any) -> str:
    return "name" if isinstance(calendar, str) else "stated"


CalendarOption = Annotated[
    Annotated[str, AfterValidator(_known_calendar), Tag("name")] | Annotated[Hours, Tag("stated")],
    Discriminator(_form),
]


class Sessions(Step):
    """When a market is open: by an exchange's calendar, or else by daily hours."""

    exchange: str | None = None
    """A name in exchange_calendars, which then decides the hours and days."""
    hours: tuple[str, ...] = WHOLE_DAY
    """The parts of a session in order."""
    timezone: str = "UTC"
    """The market's zone."""
    days: tuple[Day, ...] = EVERY_DAY
    """The days of the week that have a session."""

    def __str__(self) -> str:
        if self.exchange or self.continuous:
            return self.exchange or "round the clock"
        days = {WEEKDAYS: "weekdays", EVERY_DAY: "every day"}.get(self.days, ", ".join(self.days))
        return f"{' and '.join(self.hours)} {self.timezone}, {days}"

    @property
    def continuous(self) -> bool:
        """Whether the market never closes, and its days are those of UTC."""
        return self.model_dump() == ALWAYS.model_dump()

    @property
    def knows_holidays(self) -> bool:
        return bool(self.exchange) or self.continuous

    def schedule(self, first: int, last: int) -> Schedule:
        """The sessions from a while before the tick `first` to a while after `last`."""
        span = first - _MARGIN, last + _MARGIN
        if self.exchange:
            return exchanges.timetable(self.exchange, *span)
        return hours.timetable(self.hours, self.timezone, self.days, *span)

    def around(self, bars: pl.DataFrame) -> Schedule:
        """The schedule that covers `bars`."""
        times = ticks(bars["time"])
        return self.schedule(int(times.min()), int(times.max()))

    def closes(self, bars: pl.DataFrame) -> pl.Series:
        """When each bar's session closes by the timetable. A daily bar is a session of its own."""
        if is_dated(bars) or (regular_length(bars) or 0) >= DAY:
            return bars["end"].alias(SESSION_CLOSE)
        days = self.around(bars).days()
        return as_times(SESSION_CLOSE, days.close[days.part(ticks(bars["time"]))])

    def ends_session(self, bars: pl.DataFrame) -> pl.Series:
        """Whether each bar reaches its session's close by the timetable. No other row matters."""
        return (bars["end"] >= self.closes(bars)).alias("ends_session")


ALWAYS = Sessions.model_construct()


def stated(calendar: str | Hours) -> Sessions:
    """The sessions that a study's `data.calendar` names."""
    if isinstance(calendar, Hours):
        days = tuple(day for day in EVERY_DAY if day in calendar.days)
        return Sessions(hours=calendar.hours, timezone=calendar.timezone, days=days)
    name = _known_calendar(calendar)
    if name in ("24/7", "24/5"):
        return Sessions(days=EVERY_DAY if name == "24/7" else WEEKDAYS)
    return Sessions(exchange=name, timezone=exchanges.zone(name))
