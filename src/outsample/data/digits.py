"""Times that are written as plain numbers."""

from datetime import UTC, datetime, timedelta

import polars as pl

from outsample.core.bars import DAY, TIME
from outsample.data.date_orders import likely_orders
from outsample.data.names import UNNAMED, key
from outsample.data.spellings import FIRST_YEAR

_EXCEL_DAY_OF_1970 = 25_569
_FAR_AHEAD = timedelta(days=730)
_SAMPLE = 5000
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


def whole_epochs(column: pl.Series) -> pl.Series | None:
    """What `from_numbers` gives for many integers, if a sample and both ends are epochs alike."""
    if not column.dtype.is_integer() or column.count() < _SAMPLE:
        return None
    sample = column.gather_every(len(column) // _SAMPLE).drop_nulls()
    sample = pl.concat([sample, pl.Series([column.min(), column.max()], dtype=column.dtype)])
    times = from_numbers(sample.cast(pl.String))
    number = pl.first().cast(pl.Int64, strict=False)
    for micros in (number * 10**6, number * 1000, number, number // 1000):
        if times.dtype == TIME and times.equals(_times(sample, micros)) and not times.has_nulls():
            return _times(column, micros)
    return None


def _times(column: pl.Series, micros: pl.Expr) -> pl.Series:
    return column.to_frame().select(micros.cast(TIME)).to_series()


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
    return _times(text, micros)


def _whole(number: pl.Expr) -> pl.Expr:
    return number.round().cast(pl.Int64, strict=False)
