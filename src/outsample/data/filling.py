"""Empty periods inside a session are carried forward, for features alone."""

from typing import NamedTuple

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import PRICES, as_times, each_symbol, ticks
from outsample.core.errors import InputError
from outsample.data.limits import MOST_FILLED
from outsample.data.resampling import adds_up
from outsample.data.sessions import Sessions
from outsample.data.sessions.schedule import Schedule
from outsample.data.spacing import is_dated, regular_length


class _Gaps(NamedTuple):
    """The `rows` of one symbol that are carried forward, how often, and until when at most."""

    length: int
    rows: Ints
    counts: Ints
    closes: Ints


def carry_forward(bars: pl.DataFrame, sessions: Sessions, limit: int) -> pl.DataFrame:
    """`bars` with up to `limit` flat bars after each real one, and a flag `filled` on those.

    A filled bar has the last close for its prices, 0 for amounts, and the other columns of
    the bar before it. None crosses a break or a close, or ends after the data does.
    """
    if "filled" in bars:
        raise InputError("The data has a column 'filled', a name that is needed. Rename it.")
    schedule = None if sessions.continuous else sessions.around(bars)
    horizon = int(ticks(bars["end"]).max())
    symbols = list(each_symbol(bars.with_columns(filled=False)))
    gaps = [_gaps(own, schedule, horizon, min(limit, MOST_FILLED + 1)) for own in symbols]
    if sum(int(each.counts.sum()) for each in gaps if each) > MOST_FILLED:
        raise InputError(
            f"Carrying prices over up to {limit:,} empty periods would make more than "
            f"{MOST_FILLED:,} bars. Lower that limit, or give a longer `every`."
        )
    return pl.concat(map(_filled, symbols, gaps), rechunk=True)


def _gaps(own: pl.DataFrame, schedule: Schedule | None, horizon: int, limit: int) -> _Gaps | None:
    length = regular_length(own)
    if length is None or (is_dated(own) and schedule is not None):
        return None
    times, ends = ticks(own["time"]), ticks(own["end"])
    stops = np.append(times[1:], horizon)
    counts = (stops - ends) // length
    closes = stops
    if schedule is not None:
        closes = schedule.close[schedule.part(times)]
        counts = np.where(closes <= stops, -((ends - closes) // length), counts)
    rows = np.flatnonzero(counts > 0)
    return _Gaps(length, rows, np.minimum(counts[rows], limit), closes[rows])


def _filled(own: pl.DataFrame, gaps: _Gaps | None) -> pl.DataFrame:
    if gaps is None:
        return own
    length, counts = gaps.length, gaps.counts
    flat = own[gaps.rows.repeat(counts)]
    nth = np.arange(flat.height) - (counts.cumsum() - counts).repeat(counts)
    starts = ticks(flat["end"]) + nth * length
    flat = flat.with_columns(
        as_times("time", starts),
        as_times("end", np.minimum(starts + length, gaps.closes.repeat(counts))),
        *(pl.col("close").alias(name) for name in (*PRICES, "vwap") if name in own),
        *(pl.lit(0, own[name].dtype).alias(name) for name in own.columns if adds_up(own[name])),
        filled=True,
    )
    return own.merge_sorted(flat, "time")
