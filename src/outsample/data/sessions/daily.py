"""Daily bars end at their exchange's close."""

import re

import numpy as np
import polars as pl

from outsample.core.bars import DAY, as_times, ticks
from outsample.data.sessions import exchanges
from outsample.data.sessions.calendars import Sessions, stated
from outsample.data.sessions.hours import EVERY_DAY, WEEKDAYS, weekday

_FUTURE_OR_CURRENCY = re.compile(r"[=_][FX]$")  # They share holidays with shares, but close later.


def by_weekday(bars: pl.DataFrame) -> Sessions:
    """Whole days in UTC: the weekdays, and any day of the weekend that has a bar."""
    seen = np.bincount(weekday(ticks(bars["time"])), minlength=7)
    days = (day for day, count in zip(EVERY_DAY, seen, strict=True) if count or day in WEEKDAYS)
    return Sessions(days=tuple(days))


def recognised(bars: pl.DataFrame, span: tuple[int, int]) -> Sessions | None:
    """The exchange of one symbol's daily bars, where its holidays leave no doubt."""
    if _FUTURE_OR_CURRENCY.search(bars["symbol"][0]):
        return None
    # Flat rows of no volume are holiday fillers, or a series that no exchange trades.
    real = bars.filter((pl.col("high") > pl.col("low")) | (pl.col("volume") > 0))
    name = exchanges.recognise(np.unique(ticks(real["time"]) // DAY * DAY), span)
    return stated(name) if name else None


def closing(bars: pl.DataFrame, sessions: Sessions, span: tuple[int, int]) -> pl.DataFrame:
    """One symbol's dated bars, with `end` at the close of each session."""
    days = sessions.schedule(*span).days()
    dates = ticks(bars["time"])
    ends = np.where(np.isin(dates, days.date), days.day_ends(dates), dates + DAY)
    return bars.with_columns(as_times("end", ends))
