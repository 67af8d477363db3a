"""Times that are written as plain numbers."""

from datetime import UTC, datetime, timedelta

import polars as pl

from outsample.core.bars import DAY, TIME
from outsample.data.names import UNNAMED, key
from outsample.data.orders import likely_orders
from outsample.data.spellings import FIRST_YEAR

_EXCEL_DAY_OF_1970 = 25_569
_FAR_AHEAD = timedelta(days=730)
_WITH_HOURS = {10: ("%Y%m%d%H%M", "%y%m%d%H%M"), 12: ("%y%m%d%H%M%S",)}


def from_numbers(text: pl.Series) -> pl.Series:
    """Dates such as 20240131, Excel's days, or epochs in the unit that each one's size implies."""
    if text.str.contains(r"^(19|20)\d\d[01]\d(\d\d(\d{4}(\d\d(000)?)?)?)?(\.0)?$").all():
        digits = text.str.strip_suffix(".0").str.replace(r"^(\d{6})$", "${1}01")
        whole = digits.str.pad_end(14, "0").str.head(14)
        return whole.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
    days = text.cast(pl.Float64, strict=False)
    row_numbers = key(text.name) in UNNAMED and (days.diff().abs() == 1).all()
    if days.is_between(10_000, 80_000).all() and not row_numbers:  # Excel's count of days.
        seconds = ((days - _EXCEL_DAY_OF_1970) * (DAY // 10**6)).round().cast(pl.Int64)
        return (seconds * 10**6).cast(pl.Datetime("us"))
    epochs = _epochs(text)
    future = (epochs > datetime.now(UTC) + _FAR_AHEAD).fill_null(False)
    # A few epochs can look like dates by chance, but not those of several hours.
    if (dates := _with_hours(text)) is not None and (
        future.any() or text.str.head(8).n_unique() > 3
    ):
        return dates
    return epochs.set(future, None) if future.any() else epochs


def parted(text: pl.Series) -> pl.Series | None:
    """Dates such as 240131 and 31012024 with dashes, for their order to be judged."""
    if text.str.contains(r"^\d{3,4}(19|20)\d\d$").all():
        return text.str.zfill(8).str.replace(r"^(..)(..)", "$1-$2-")
    if text.str.contains(r"^\d{6}$").all():
        return text.str.replace(r"^(..)(..)", "$1-$2-")
    return None


def _with_hours(text: pl.Series) -> pl.Series | None:
    """Such as 2403040930 and 2024030409, if every cell is a real time in that spelling."""
    readings = {}
    for spelling in _WITH_HOURS.get(len(str(text.first(ignore_nulls=True))), ()):
        cells = text + "00" if spelling.startswith("%Y") else text
        times = cells.str.to_datetime(spelling, time_unit="us", strict=False)
        real = times.dt.year().is_between(FIRST_YEAR, FIRST_YEAR + 99).all()
        if real and times.null_count() == text.null_count():
            readings[spelling] = times
    return readings[likely_orders(readings)[0]] if readings else None


def _epochs(text: pl.Series) -> pl.Series:
    cell = pl.first()
    number = cell.cast(pl.Float64, strict=False)
    micros = (
        pl.when(number.abs() >= 1e17)
        .then(pl.coalesce(cell.cast(pl.Int64, strict=False), _whole(number)) // 1000)
        .when(number.abs() >= 1e14)
        .then(_whole(number))
        .when(number.abs() >= 1e11)
        .then(_whole(number * 1e3))
        # A column of small numbers holds row numbers, not seconds.
        .when(number.abs().median() >= 1e8)
        .then(_whole(number * 1e6))
    )
    return text.to_frame().select(micros.cast(TIME)).to_series()


def _whole(number: pl.Expr) -> pl.Expr:
    return number.round().cast(pl.Int64, strict=False)
