"""Short bars become longer ones, session by session."""

import re

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, as_times, each_symbol, ticks
from outsample.core.durations import format_duration
from outsample.data.origin import Origin
from outsample.data.sessions import ALWAYS, Sessions, within
from outsample.data.spacing import is_dated, period_starts, regular_length

_BASE_VOLUMES = ("homeNotional", "base_volume")
# Other columns that add up over time, unless their names show a rate or an average.
_AMOUNT = re.compile(
    r"volume|tick_?vol|turnover|notional|amount|trades|dividend|acc_?trade|taker_?buy"
    r"|^value$|^money$|成交[额量額]|成交金额"
)
_LEVEL = re.compile(r"ratio|rate|yield|pct|%|avg|average|mean|24h|(?<![a-z])[es]?ma(?![a-z])")


def resample(
    bars: pl.DataFrame,
    every: int,
    origin: Origin,
    sessions: Sessions = ALWAYS,
    *,
    inverse: bool = False,
) -> pl.DataFrame:
    """Group bars by the period in which they start.

    `inverse` says that volume is in the quote currency, so that VWAP is a harmonic mean. Bars
    with a `homeNotional` or `base_volume` column show that themselves.
    """
    lengths = [regular_length(own) or 0 for own in each_symbol(bars)]
    if max(lengths) > every:
        raise origin.refusal(
            f"its bars last {format_duration(max(lengths))}, so {format_duration(every)} bars "
            "cannot be made from them. Give finer data, or a longer `every`."
        )
    if min(lengths) == every:
        return bars

    bars = within(bars.clone(), sessions, origin)
    by_days = every >= DAY and not sessions.continuous
    if by_days and every % DAY:
        raise origin.refusal(
            f"{format_duration(every)} is no whole number of sessions. Give `every` in days."
        )
    starts, dues = (_days if by_days else _periods)(bars, every, sessions)
    placed = bars.with_columns(as_times("time", starts), as_times("_due", dues))
    weight = _weight(bars, inverse)
    merges = [*(_merge(bars[name]) for name in bars.columns[2:]), pl.last("_due")]
    merged = pl.concat(  # Grouping all symbols at once takes as much memory again.
        own.with_columns(_weight=weight).group_by("symbol", "time", maintain_order=True).agg(merges)
        for own in each_symbol(placed)
    ).rechunk()
    end, due = pl.col("end"), pl.col("_due")
    finished = merged.filter((end >= due) | ~pl.col("symbol").is_last_distinct())
    if finished.is_empty():
        raise origin.refusal(
            f"does not fill one {format_duration(every)} bar. Give more data, or a shorter `every`."
        )
    origin.count(merged.height - finished.height, "unfinished last bar", "Dropped {}.")
    finished = finished.with_columns(end=pl.max_horizontal(end, due)).drop("_due")
    if by_days:
        return finished
    # A short bar that straddles an edge delays the end of its period and the start of the next.
    return finished.with_columns(time=pl.max_horizontal("time", end.shift().over("symbol")))


def adds_up(column: pl.Series) -> bool:
    """Whether this is an amount, like volume, and not a level, like a price."""
    name = column.name.lower()
    if name.startswith("outside_") or not column.dtype.is_numeric():
        return False
    return bool(_AMOUNT.search(name)) and not _LEVEL.search(name)


def _periods(bars: pl.DataFrame, every: int, sessions: Sessions) -> tuple[Ints, Ints]:
    """When each bar's period starts and is due to end: counted from an open, cut at a close."""
    times = ticks(bars["time"])
    if sessions.continuous:
        starts = period_starts(times, every)
        return starts, starts + every
    schedule = sessions.around(bars)
    part = schedule.at(schedule.part(times))
    starts = part.open + np.maximum(times - part.open, 0) // every * every
    return starts, np.minimum(starts + every, part.close)


def _days(bars: pl.DataFrame, every: int, sessions: Sessions) -> tuple[Ints, Ints]:
    """The same for whole sessions. A period is due at the close of the last one in it."""
    times = ticks(bars["time"])
    schedule = sessions.schedule(int(times.min()), int(times.max()) + every)
    dated = is_dated(bars)
    dates = times if dated else schedule.date[schedule.part(times)]
    starts = period_starts(dates, every)
    last = schedule.date[np.searchsorted(schedule.date, starts + every) - 1]
    # A daily bar knows its own close, which can be earlier than that of a mixed market.
    return starts, np.where(dated & (dates == last), ticks(bars["end"]), schedule.day_ends(last))


def _weight(bars: pl.DataFrame, inverse: bool) -> pl.Expr:
    """Each bar's volume in units of the asset, which is what VWAP averages over."""
    volume = pl.col("volume")
    if "vwap" not in bars:
        return volume
    in_quote = pl.lit(inverse)
    for name in _BASE_VOLUMES:
        if name in bars and bars[name].dtype.is_numeric():
            in_quote |= ~pl.col(name).is_close(volume, rel_tol=1e-6).fill_null(True)
    vwap = pl.col("vwap")
    return pl.when(in_quote).then(volume / vwap).when(vwap.is_not_null()).then(volume)


def _merge(values: pl.Series) -> pl.Expr:
    column = pl.col(values.name)
    match values.name:
        case "open":
            return column.first()
        case "high":
            return column.max()
        case "low":
            return column.min()
        case "vwap":
            weight = pl.col("_weight")
            return ((column * weight).sum() / weight.sum()).fill_nan(None)
    if adds_up(values):
        return pl.when(column.count() > 0).then(column.sum())
    return column.last(ignore_nulls=True)
