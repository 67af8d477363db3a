"""Rows with one time each are put on our clock and in their sessions."""

from collections import Counter
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from outsample.core.bars import DAY, TIME, as_times, each_symbol, ticks
from outsample.core.durations import HOUR, format_duration
from outsample.data import spacing
from outsample.data.columnwise import keep
from outsample.data.origin import Origin
from outsample.data.sessions import daily, exchanges
from outsample.data.sessions.calendars import Hours, Sessions, stated
from outsample.data.sessions.gaps import count_gaps
from outsample.data.sessions.inference import infer
from outsample.data.sessions.periods import Periods
from outsample.data.sessions.stamps import MOVED_TO_OPEN, mark_the_close

_STAMP = pl.col("time").dt.epoch("us")
_CLOSE_STAMPED = pl.col("stamped_close")


def place(
    rows: pl.DataFrame,
    origin: Origin,
    *,
    calendar: str | Hours | None = None,
    timezone: str | None = None,
    stamp: Literal["open", "close"] | None = None,
    every: int | None = None,
    outside: bool = False,
) -> tuple[pl.DataFrame, Sessions]:
    """Sorted, distinct rows as bars that cover `[time, end)`, and the sessions that they keep.

    Rows that have an `end` keep it. `every` is the length of bars too few to show one, and
    `outside` says that they are an outside series.
    """
    spacing.refuse_strays(rows, origin)
    given = stated(calendar) if calendar else None
    if stamp or "stamped_close" not in rows:
        rows = rows.with_columns(stamped_close=pl.lit(stamp and stamp == "close", pl.Boolean))
    rows, markets = _timed(rows, origin, given, timezone, every, outside)
    if given:
        sessions, rows = given, within(rows, given, origin)
    else:
        sessions = _inferred(rows, markets, timezone, origin)
    empty, runs = count_gaps(rows, sessions)
    gaps = f"{runs:,} gap{'' if runs == 1 else 's'}"
    origin.count(empty, "period", f"Found {{}} with no bar while the market was open, in {gaps}.")
    return rows, sessions


def _timed(
    rows: pl.DataFrame,
    origin: Origin,
    given: Sessions | None,
    timezone: str | None,
    every: int | None,
    outside: bool,
) -> tuple[pl.DataFrame, list[Sessions | None]]:
    """The rows with their `time` and `end`, and each symbol's market where it is known."""
    times = ticks(rows["time"])
    span = int(times.min()), int(times.max())
    common_step = cache(lambda: spacing.usual_step(rows) or every)  # For a symbol with one bar.
    tally: Counter[str] = Counter()
    periods = Periods(given, timezone, span, outside, tally)
    spans, markets = [], []
    for own in each_symbol(rows):
        length = spacing.usual_step(own) or common_step()
        if not own["end"].has_nulls():
            market = given or (daily.recognised(own, span) if length == DAY else None)
        elif length is None:
            raise origin.refusal("one bar does not show how long bars last. Set `every`.")
        elif length >= DAY:
            timed, market = periods.timed(own, length)
            unended = own["end"].is_null()
            own = own.with_columns(timed[n].zip_with(unended, own[n]) for n in ("time", "end"))
        else:
            spacing.refuse_irregular(own, length, origin)
            own, market = _intraday(own, length, given, span, tally), given
        spacing.refuse_overlaps(own, origin)
        spans.append(own["time", "end"])
        markets.append(market)
    for sentence, number in tally.items():
        origin.count(number, "bar", sentence)
    placed = rows.drop("stamped_close").with_columns(pl.concat(spans, rechunk=True))
    return placed.rechunk(), markets


def within(bars: pl.DataFrame, sessions: Sessions, origin: Origin) -> pl.DataFrame:
    """The bars that lie at least partly in a session. The rest are removed in place."""
    if sessions.continuous:
        return bars
    if sessions.exchange:
        _refuse_uncovered(bars, sessions.exchange, origin)
    schedule = sessions.around(bars)
    times, ends = ticks(bars["time"]), ticks(bars["end"])
    inside = schedule.overlaps(times, ends)
    if (spacing.regular_length(bars) or 0) <= DAY and spacing.is_dated(bars):
        inside = np.isin(times, schedule.date)
    elif inside.any() and inside.mean() < 0.75:
        # Extended hours lie on both sides of a session. A wrong zone leaves one end of it bare.
        days = schedule.days()
        day = days.at(days.part(times[inside]))
        bare = max((times[inside] - day.open).min(), (day.close - ends[inside]).min())
        inside &= bare < HOUR or len(np.unique(day.date)) < 3
    if not inside.any():
        raise origin.refusal(
            f"its bars do not keep the hours of the calendar ({sessions}). Check `calendar`, "
            f"and set `timezone: {sessions.timezone}` if the times are the market's own."
        )
    dropped = keep(bars, pl.Series(inside))
    origin.count(dropped, "bar", f"Dropped {{}} outside the sessions ({sessions}).")
    return bars


def _intraday(
    own: pl.DataFrame,
    length: int,
    market: Sessions | None,
    span: tuple[int, int],
    tally: Counter[str],
) -> pl.DataFrame:
    """Give one symbol's rows their `time` and `end`."""
    unended = pl.col("end").is_null()
    by_close = _CLOSE_STAMPED.fill_null(False)
    reason = MOVED_TO_OPEN
    if own["stamped_close"].has_nulls():
        schedule = market.schedule(*span) if market else None
        if mark_the_close(ticks(own["time"]), length, schedule):
            by_close = _CLOSE_STAMPED.fill_null(True)
            reason = (
                f"Moved {{}} {format_duration(length)} back, as the sessions show that times mark "
                "each bar's close. Set `stamp: open` if they do not."
            )
    moved = by_close & unended
    tally[reason] += own.select(moved.sum()).item()

    opened = pl.max_horizontal(_STAMP - length, _STAMP.shift())
    start = pl.when(moved).then(opened).otherwise(_STAMP)
    stop = pl.when(moved).then(_STAMP).otherwise(pl.min_horizontal(start.shift(-1), start + length))
    timed = own.with_columns(time=start.cast(TIME), end=pl.col("end").fill_null(stop.cast(TIME)))
    short = ticks(timed["end"]) - ticks(timed["time"]) < length
    tally["Cut {} short, so as not to overlap another."] += int(short.sum())
    if market is None or market.continuous or own["end"].count():
        return timed
    return _cut_at_close(timed, market, span)


def _cut_at_close(bars: pl.DataFrame, sessions: Sessions, span: tuple[int, int]) -> pl.DataFrame:
    """New York's hourly bar of 15:30 ends at 16:00, unless the data runs on after hours."""
    schedule = sessions.schedule(*span)
    times, ends = ticks(bars["time"]), ticks(bars["end"])
    if not schedule.overlaps(times, ends).all():
        return bars
    closes = schedule.close[np.searchsorted(schedule.open, ends) - 1]
    return bars.with_columns(as_times("end", np.minimum(ends, closes)))


def _inferred(
    bars: pl.DataFrame, markets: list[Sessions | None], timezone: str | None, origin: Origin
) -> Sessions:
    if markets[0] and len(set(markets)) == 1:
        return markets[0]
    if spacing.is_dated(bars):
        return daily.by_weekday(bars) if spacing.usual_step(bars) == DAY else Sessions()
    sessions = infer(bars, timezone)
    if not sessions.continuous or (spacing.regular_length(bars) or DAY) < DAY:
        origin.note(f"Inferred the sessions: {sessions}. Set `calendar` to state them.")
    if sessions.timezone == "UTC" and " ".join(sessions.hours).endswith("11:30 13:00-15:00"):
        origin.note("Those are China's hours, so `timezone: Asia/Shanghai` is likely to be right.")
    return sessions


def _refuse_uncovered(bars: pl.DataFrame, exchange: str, origin: Origin) -> None:
    lowest, highest = exchanges.covered(exchange)
    dates = pl.col("time").dt.date()
    first, last = bars.select(first=dates.min(), last=dates.max()).row(0)
    if first < lowest or last > highest:
        raise origin.refusal(
            f"runs from {first} to {last}, but the {exchange} calendar knows only {lowest} to "
            f"{highest}. State the hours in `calendar`, or leave it out."
        )
