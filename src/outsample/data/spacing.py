"""How long bars last, and the spacings that cannot be right."""

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, each_symbol, symbol_edges, ticks
from outsample.core.durations import HOUR, WEEK, YEAR
from outsample.data.origin import Origin

# Months, quarters and years get their longest length, so none is known before it is over.
_CALENDAR_STEPS = ((28 * DAY, 31 * DAY), (89 * DAY, 92 * DAY), (365 * DAY, 366 * DAY))
_FIRST_MONDAY = 4 * DAY  # 1970 began on a Thursday.
_STRAY_DISTANCE = 5 * YEAR
_MOST_STRAYS = 0.01


def is_dated(bars: pl.DataFrame) -> bool:
    """Whether these are bars of a day or more, whose times are dates."""
    times = ticks(bars["time"])
    if (times[:2] % DAY).any() or (times % DAY).any():
        return False
    return len(times) > 1 or (bars["end"] - bars["time"]).dt.total_hours()[0] not in range(5)


def period_starts(times: Ints, length: int) -> Ints:
    """When each time's period began. Weeks count from a Monday, and other periods from 1970."""
    first = 0 if length % WEEK else _FIRST_MONDAY
    return (times - first) // length * length + first


def commonest(values: Ints) -> int:
    """The least of those that tie."""
    middle = values[len(values) // 2]
    if 2 * np.count_nonzero(values == middle) > len(values):  # As a rule, and it needs no sort.
        return int(middle)
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def usual_step(bars: pl.DataFrame) -> int | None:
    """The commonest step between a symbol's times, and the shortest of those that tie."""
    steps = np.delete(np.diff(ticks(bars["time"])), symbol_edges(bars)[1:-1] - 1)
    if not len(steps):
        return None
    step = commonest(steps)
    if abs(step - DAY) < HOUR:  # Days stamped by their last trade.
        return DAY
    return next((most for least, most in _CALENDAR_STEPS if least <= step <= most), step)


def regular_length(bars: pl.DataFrame) -> int | None:
    """How long a whole bar lasts. Bars of so many trades or so much volume have no such length."""
    lengths = ticks(bars["end"]) - ticks(bars["time"])
    # Negated, so that the longest wins a tie.
    if is_dated(bars):  # They end at a close, which moves.
        days = -commonest(-lengths // DAY)
        return DAY if days == 1 else usual_step(bars) or days * DAY
    usual = -commonest(-lengths)
    return usual if np.mean(lengths == usual) >= 1 / 3 else None


def refuse_strays(rows: pl.DataFrame, origin: Origin) -> None:
    """Refuse a few rows that lie years from the rest, as when a missing time reads as 1970."""
    for own in each_symbol(rows):
        steps = np.diff(ticks(own["time"]))
        for before in np.flatnonzero(steps > _STRAY_DISTANCE).tolist():
            earlier, later = before + 1, own.height - before - 1
            if min(earlier, later) <= max(3, _MOST_STRAYS * own.height):
                stray = own["time"][before if earlier <= later else before + 1]
                raise origin.refusal(
                    f"the {own['symbol'][0]} row at {stray:%Y-%m-%d %H:%M} is "
                    f"{steps[before] // YEAR} years from the rest, so its time must be wrong. "
                    "Mend or remove it."
                )


def refuse_irregular(bars: pl.DataFrame, length: int, origin: Origin) -> None:
    steps = np.diff(ticks(bars["time"]))
    if np.count_nonzero(steps % length) > len(steps) * 0.6:
        raise origin.refusal(
            f"the times of {bars['symbol'][0]} are not evenly spaced, so it is not clear when "
            "each bar is known. Add an `end` column."
        )


def refuse_overlaps(bars: pl.DataFrame, origin: Origin) -> None:
    """Of one symbol. A session may close after the next date has begun in UTC."""
    time, end = pl.col("time"), pl.col("end")
    overlaps = end >= end.shift(-1) if is_dated(bars) else end > time.shift(-1)
    wrong = bars.filter((end <= time) | overlaps)
    if not wrong.is_empty():
        symbol, start, stop = wrong.select("symbol", time, end).row(0)
        raise origin.refusal(
            f"the {symbol} bar at {start} ends at {stop}. A bar must end after it starts and no "
            "later than the next starts: mend or remove the `end` column."
        )
