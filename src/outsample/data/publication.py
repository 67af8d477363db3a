"""When each value of an outside series could first be known."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, ONLY_CLOSES, ticks
from outsample.core.durations import format_duration
from outsample.data.spacing import is_dated, regular_length

Dates = NDArray[np.datetime64]

_NEXT_BUSINESS_DAY = re.compile(r"DGS\d+(MO)?|DTB\d+(WK|YR)?|VIXCLS|NASDAQCOM")
_SPREADS = re.compile(r"T10Y2Y|T10Y3M|T5YIE|T10YIE")
_EXCHANGE_RATES = re.compile(r"DEX(US[A-Z]{2}|[A-Z]{2}US)")
_SPREADS_SPED_UP = np.datetime64("2019-06-21")
# For series of at most this spacing, the wait after a value's period ends, both in days.
_CAUTIOUS_LAGS = ((1, 10), (7, 14), (31, 62), (92, 92))


def known_at(series: pl.DataFrame, lag: int | None) -> tuple[Ints, str]:
    """The tick at which each bar of one symbol is known, and the rule in words."""
    ends = ticks(series["end"])
    if lag is not None:
        return ends + lag, f"{format_duration(lag)} after its period ends"
    if not series.select(ONLY_CLOSES.all()).item():
        return ends, "when its bar ends"
    length = regular_length(series) or 0
    dates = series["time"].dt.date().to_numpy()
    if length == DAY and is_dated(series) and (rule := _fred(series["symbol"][0], dates)):
        midnights = pl.Series(rule[0] + 1).cast(pl.Datetime("us"))
        return ticks(midnights.dt.replace_time_zone("America/New_York")), f"{rule[1]} in New York"
    if length < DAY:
        lag = max(length, 1)
    else:
        lag = next((wait * DAY for most, wait in _CAUTIOUS_LAGS if length <= most * DAY), length)
    return ends + lag, f"{format_duration(lag)} after its period ends, to be safe (`lag` sets this)"


def _fred(name: str, dates: Dates) -> tuple[Dates, str] | None:
    """The day by whose end FRED has each value, for the series whose timing is known."""
    name = name.upper()
    if _NEXT_BUSINESS_DAY.fullmatch(name):
        return _next_business_day(dates), "at the end of the next business day"
    if _SPREADS.fullmatch(name):
        days = np.where(dates < _SPREADS_SPED_UP, _next_business_day(dates), dates)
        return days, "at the end of its day, or of the next business day before 2019-06-21,"
    if _EXCHANGE_RATES.fullmatch(name):
        mondays = np.busday_offset(dates, 0, roll="backward", weekmask="Mon")
        return mondays + 8, "at the end of the next week's Tuesday"
    if name == "DCOILWTICO":
        return dates + 10, "at the end of the tenth day after its date"
    return None


def _next_business_day(dates: Dates) -> Dates:
    from pandas.tseries.holiday import USFederalHolidayCalendar

    holidays = USFederalHolidayCalendar().holidays(dates[0], dates[-1] + 10)
    closed = holidays.to_numpy("datetime64[D]")
    return np.asarray(np.busday_offset(dates, 1, roll="backward", holidays=closed))
