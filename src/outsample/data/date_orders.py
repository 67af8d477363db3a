"""Which reading of dates such as 01/02/03 fits the way that markets keep time."""

from collections.abc import Callable

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, ticks
from outsample.data.origin import Origin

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


def refuse_half_swapped(text: pl.Series, times: pl.Series, origin: Origin) -> None:
    """A spreadsheet respells the dates that it can read month first, and leaves the others."""
    spelling = text.str.extract(r"^([^T ]*)").str.replace(r"\d{4}", "Y")
    spelling = spelling.str.replace_all(r"\d+", "n").str.replace_all(r"\p{L}{3,}", "M")
    if spelling.drop_nulls().n_unique() < 2 or times.null_count() > text.null_count():
        return
    days = times.dt.date()
    swapped = days.dt.strftime("%Y-%d-%m").str.to_date("%Y-%m-%d", strict=False).fill_null(days)
    written, mended = (
        each.drop_nulls().cast(pl.Int32).diff().abs().sum() for each in (days, swapped)
    )
    steps = days.cast(pl.Int32).diff().filter(spelling != spelling.shift())
    if mended < written / 2 or min((steps > 0).sum(), (steps < 0).sum()) > 1:
        origin.refuse_cells(
            spelling != spelling.first(ignore_nulls=True),
            text,
            "is spelt unlike the first date, and the two kinds are out of order. A spreadsheet may "
            "have swapped some days and months: export the file again, with one kind of date.",
        )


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
