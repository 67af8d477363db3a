"""How many bars a market really has in a year."""

from typing import Any

import numpy as np

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, ticks
from outsample.core.durations import YEAR
from outsample.data import as_bars

TRADING_DAYS = 252
WEEKEND = {2, 3}  # Days since 1970, modulo 7: it began on a Thursday.


def periods_per_year(bars: Any) -> float:
    """The number of distinct bar times in a year, measured from the bars themselves."""
    bars = as_bars(bars)
    return yearly_rate(ticks(bars["time"].unique().sort()), int(ticks(bars["end"]).max()))


def yearly_rate(times: Ints, end: int) -> float:
    """The same, from sorted distinct times and the end of the last bar."""
    elapsed = end - int(times[0])
    if elapsed < YEAR and len(times) > 1:
        # A short sample holds too few or too many nights, weekends and holidays to scale up.
        days, bars_a_day = np.unique(times // DAY, return_counts=True)
        spacing = float(np.median(np.diff(times)))
        trades_at_weekends = set(days % 7) >= WEEKEND
        never_pauses = spacing < DAY and len(times) * spacing > 0.95 * elapsed
        if not (trades_at_weekends or never_pauses or spacing > 1.5 * DAY):
            return float(np.median(bars_a_day)) * TRADING_DAYS
    return len(times) * YEAR / elapsed
