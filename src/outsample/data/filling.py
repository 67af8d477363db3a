"""Empty periods inside a session are carried forward, for features alone."""

import numpy as np
import polars as pl

from outsample.core.bars import PRICES, as_times, each_symbol, ticks
from outsample.core.errors import InputError
from outsample.data.resampling import adds_up
from outsample.data.sessions import Sessions
from outsample.data.spacing import is_dated, regular_length

MOST_FILLED = 20_000_000


def carry_forward(bars: pl.DataFrame, sessions: Sessions, limit: int) -> pl.DataFrame:
    """`bars` with up to `limit` flat bars after each real one, and a flag `filled` on those.

    A filled bar has the last close for its prices, 0 for amounts, and the other columns of
    the bar before it. None crosses a break or a close, or ends after the data does.
    """
    if "filled" in bars:
        raise InputError("The data has a column 'filled', a name that is needed. Rename it.")
    schedule = sessions.around(bars)
    horizon = int(ticks(bars["end"]).max())
    made, symbols = 0, []
    for own in each_symbol(bars.with_columns(filled=False)):
        length = regular_length(own)
        if length is None or (is_dated(own) and not sessions.continuous):
            symbols.append(own)
            continue
        times, ends = ticks(own["time"]), ticks(own["end"])
        stops = np.append(times[1:], horizon)
        counts = (stops - ends) // length
        closes = stops
        if not sessions.continuous:
            closes = schedule.close[schedule.part(times)]
            counts = np.where(closes <= stops, -((ends - closes) // length), counts)
        counts = counts.clip(0, min(limit, MOST_FILLED + 1))
        if (made := made + int(counts.sum())) > MOST_FILLED:
            raise InputError(
                f"Carrying prices over up to {limit:,} empty periods would make more than "
                f"{MOST_FILLED:,} bars. Lower that limit, or give a longer `every`."
            )
        source = np.arange(own.height).repeat(counts)
        nth = np.arange(len(source)) - (counts.cumsum() - counts)[source]
        starts = ends[source] + nth * length
        flat = own[source].with_columns(
            as_times("time", starts),
            as_times("end", np.minimum(starts + length, closes[source])),
            *(pl.col("close").alias(name) for name in (*PRICES, "vwap") if name in own),
            *(pl.lit(0, own[name].dtype).alias(name) for name in own.columns if adds_up(own[name])),
            filled=True,
        )
        symbols.append(own.merge_sorted(flat, "time"))
    return pl.concat(symbols, rechunk=True)
