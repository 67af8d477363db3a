"""Profit that is only the bounce between bid and ask.

Trades print at the bid or the ask, so a fall is often undone by the next print. A backtest buys at
that low print, which no real order could get.
"""

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.bars import DAY, OPENING_FILL, change
from outsample.evidence.panel import per_symbol

SURE = 2  # standard errors
SURVIVES = 0.25  # of the profit, one bar late


def is_bounce(bars: pl.DataFrame, traded: Floats, on_time: float, late: float) -> bool:
    """Whether the strategy fades the last move, and loses its profit if it waits one bar.

    `traded` is the share of equity bought at each open. `on_time` and `late` are the timing
    profits before costs. Within a day that is enough, since bars cannot tell such a reversal from
    a bounce. Longer bars must also show that the fills were at prices that did not last.
    """
    if late > SURVIVES * on_time:
        return False
    close = pl.col("close")
    last = change(close.shift(2), close.shift()).fill_null(0)
    if not _surely_positive(-traded * per_symbol(bars, last)):
        return False
    # Drift moves mid-range half as far as the close, so this is zero but for a stray open.
    stray = change(OPENING_FILL, pl.col("high") + pl.col("low") - close).fill_null(0)
    intraday = (bars["end"] - bars["time"]).to_physical().median() < DAY / 6  # type: ignore[operator]
    return bool(intraday) or _surely_positive(traded * per_symbol(bars, stray))


def _surely_positive(values: Floats) -> bool:
    return bool(values.sum() > SURE * np.sqrt(np.sum(values**2)))
