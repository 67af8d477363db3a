"""How many periods the market was open and a symbol has no bar."""

import numpy as np
import polars as pl

from outsample.core.bars import DAY, each_symbol, ticks
from outsample.data.sessions.calendars import Sessions
from outsample.data.spacing import is_dated, regular_length


def count_gaps(bars: pl.DataFrame, sessions: Sessions) -> tuple[int, int]:
    """The empty periods between each symbol's first and last bar, and the runs that they form."""
    schedule = sessions.around(bars)
    dates = schedule.days().date
    periods = runs = 0
    for own in each_symbol(bars):
        length, times = regular_length(own), ticks(own["time"])
        if length is None or length > DAY:
            continue
        if sessions.continuous:
            places = (times - times[0]) // length
        elif is_dated(own):
            if not sessions.knows_holidays:
                continue
            places = np.searchsorted(dates, times)
        else:
            part = schedule.part(times)
            sizes = -((schedule.open - schedule.close) // length)
            if not sessions.knows_holidays:  # A day with no bar at all is taken for one.
                sizes = sizes * np.isin(schedule.date, np.unique(schedule.date[part]))
            within = np.maximum(times - schedule.open[part], 0) // length
            places = (sizes.cumsum() - sizes)[part] + within
        missing = np.maximum(np.diff(places) - 1, 0)
        periods += int(missing.sum())
        runs += int(np.count_nonzero(missing))
    return periods, runs
