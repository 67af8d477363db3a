"""Which reading of dates such as 01/02/03 fits the way that markets keep time."""

from collections.abc import Callable

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, ticks

_CLEARLY = 5  # So many times more uneven than another reading, and a reading is wrong.


def likely_orders(readings: dict[str, pl.Series]) -> list[str]:
    """The orders that are left when each test in turn has removed those that fail it."""
    fewest = min(times.null_count() for times in readings.values())
    left = {o: ticks(t.drop_nulls()) for o, t in readings.items() if t.null_count() == fewest}
    if len(left) == 1 or any(len(np.unique(times)) < 2 for times in left.values()):
        return list(left)
    evenest = min(map(_unevenness, left.values()))
    tests: tuple[Callable[[Ints], bool], ...] = (
        lambda times: _unevenness(times) < evenest * _CLEARLY,
        _in_order,
        _weekdays_with_weekends_off,
    )
    for test in tests:
        left = {order: times for order, times in left.items() if test(times)} or left
    # Taking the day for a two-digit year turns days into years.
    if "ymd" in left:
        left = {o: t for o, t in left.items() if np.median(_steps(t)) < 360 * DAY} or left
    return list(left)


def _steps(times: Ints) -> Ints:
    return np.diff(np.unique(times)).astype(np.int64)


def _unevenness(times: Ints) -> float:
    steps = _steps(times)
    return float(steps.max() / np.median(steps))


def _in_order(times: Ints) -> bool:
    steps = np.diff(times)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _weekdays_with_weekends_off(times: Ints) -> bool:
    days = np.unique(times // DAY).astype("datetime64[D]")
    unbroken = np.is_busday(days).all() and np.busday_count(days[0], days[-1]) == len(days) - 1
    return bool(unbroken and _steps(times).max() > 2 * DAY)
