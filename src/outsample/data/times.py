"""Cells become times in UTC."""

import re
from dataclasses import dataclass
from datetime import time

import polars as pl

from outsample.core.bars import TIME
from outsample.data.numbers import without_blanks
from outsample.data.origin import Origin

_CLOCK = r"\d{1,2}:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?"
_STAMP = re.compile(
    r"(?:\d{4}(?P<iso>[-/.]?)\d{1,2}(?P=iso)\d{1,2}|\d{1,2}(?P<local>[-/.])\d{1,2}(?P=local)\d{4})"
    rf"(?:(?P<gap>[T ]){_CLOCK}(?P<zone> ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
)
_NOT_A_TIME = "is not a time. Write it like 2024-01-31 09:30:00, 1/31/2024 or a Unix epoch."
_MOST_SPELLINGS = 4


@dataclass(frozen=True)
class Stamps:
    """A column of times: naive, or in UTC where the source gave a zone."""

    cells: pl.Series
    times: pl.Series
    dates: pl.Series | None
    """The dates as written, at 00:00 UTC, if every stamp is at midnight on its own clock."""

    @property
    def naive(self) -> bool:
        return self.times.dtype != TIME


def is_clock(column: pl.Series) -> bool:
    """Whether the column holds times of day with no date."""
    first = without_blanks(column.drop_nulls().head(100)).drop_nulls().first()
    return re.fullmatch(_CLOCK, str(first)) is not None


def read_stamps(column: pl.Series, dayfirst: bool | None, origin: Origin) -> Stamps:
    if column.dtype in (pl.Date, pl.Datetime):
        times = column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column
        wall = times.dt.replace_time_zone(None).dt.cast_time_unit("us")
        return Stamps(column, _in_us(times), _dates(wall))
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Null)):
        raise origin.refusal(f"column '{column.name}' holds {column.dtype}. Give it times.")
    text = without_blanks(column)
    if re.fullmatch(r"-?[\d.]+e\+?\d+|-?\d+(\.\d*)?", str(text.drop_nulls().first())):
        times = _from_numbers(text)
    else:
        times = _from_text(text, dayfirst, origin)
    unread = text.is_not_null() & (times.is_null() | (times.dt.year() < 1000))
    origin.refuse_cells(unread, column, _NOT_A_TIME)
    if times.dtype == TIME and text.str.contains(r"[T ]00:00(:00(\.0+)?)? ?[+-]").all():
        written = _from_text(text.str.replace(r"[T ].*", ""), dayfirst, origin)
        return Stamps(column, times, _dates(written))
    return Stamps(column, times, _dates(times))


def in_utc(stamps: Stamps, symbols: pl.Series, timezone: str | None, origin: Origin) -> pl.Series:
    """The instants that the stamps name, taking naive ones to be in `timezone`."""
    if not stamps.naive or timezone is None:
        return stamps.times.cast(TIME)
    wall = pl.col("wall")
    # When clocks go back an hour is written twice, and only the rows' order tells which is which.
    row = pl.struct("symbol", "wall")
    rising = wall.drop_nulls().first() <= wall.drop_nulls().last()
    earlier = pl.when(rising).then(row.is_first_distinct()).otherwise(row.is_last_distinct())
    which = pl.when(earlier).then(pl.lit("earliest")).otherwise(pl.lit("latest"))
    zoned = wall.dt.replace_time_zone(timezone, ambiguous=which, non_existent="null")
    times = pl.DataFrame({"symbol": symbols, "wall": stamps.times}).select(zoned).to_series()
    origin.refuse_cells(
        times.is_null() & stamps.times.is_not_null(),
        stamps.cells,
        f"was skipped when the clocks went forward in {timezone}. Check `timezone`.",
    )
    return _in_us(times)


def _in_us(times: pl.Series) -> pl.Series:
    """In microseconds, and in UTC unless naive."""
    zoned = getattr(times.dtype, "time_zone", None)
    return (times.dt.convert_time_zone("UTC") if zoned else times).dt.cast_time_unit("us")


def _dates(wall: pl.Series) -> pl.Series | None:
    return wall.cast(TIME) if (wall.dt.time() == time()).all() else None


def _from_numbers(text: pl.Series) -> pl.Series:
    """Dates such as 20240131, or epochs in the unit that each one's size implies."""
    for digits, spelling in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if text.str.contains(rf"^(19|20)\d{{{digits - 2}}}$").all():
            return text.str.to_datetime(spelling, time_unit="us", strict=False)
    cell = pl.first()
    number = cell.cast(pl.Float64, strict=False)
    micros = (
        pl.when(number.abs() >= 1e17)
        .then(pl.coalesce(cell.cast(pl.Int64, strict=False), _whole(number)) // 1000)
        .when(number.abs() >= 1e14)
        .then(_whole(number))
        .when(number.abs() >= 1e11)
        .then(_whole(number * 1e3))
        # A column of small numbers holds row numbers or spreadsheet days, not seconds.
        .when(number.abs().median() >= 1e8)
        .then(_whole(number * 1e6))
    )
    return text.to_frame().select(micros.cast(TIME)).to_series()


def _whole(number: pl.Expr) -> pl.Expr:
    return number.round().cast(pl.Int64, strict=False)


def _from_text(text: pl.Series, dayfirst: bool | None, origin: Origin) -> pl.Series:
    """Without `dayfirst`, the order of day and month is the one that fits the whole column."""
    times = _parse(text, dayfirst or False)
    if dayfirst is not None or text.str.contains(r"^\d{4}").all():
        return times
    other = _parse(text, True)
    if times.null_count() == other.null_count() == text.null_count():
        origin.refuse_cells(
            times != other, text, "could be day or month first. Set `dayfirst` to true or false."
        )
    return min(times, other, key=pl.Series.null_count)


def _parse(text: pl.Series, dayfirst: bool) -> pl.Series:
    """Parse in the first cell's spelling, then in that of the first cell left, and so on."""
    times = pl.Series(text.name, dtype=pl.Datetime("us")).extend_constant(None, len(text))
    for attempt in range(_MOST_SPELLINGS):
        stamp = _STAMP.fullmatch(str(text.filter(times.is_null()).drop_nulls().first()))
        if stamp is None:
            break
        more = text.str.to_datetime(_spelling(stamp, dayfirst), time_unit="us", strict=False)
        if stamp["zone"]:
            more = more.cast(TIME)
        if attempt and more.dtype != times.dtype:  # Some with a zone and some without.
            break
        times = times.cast(more.dtype).fill_null(more)
    return times


def _spelling(stamp: re.Match[str], dayfirst: bool) -> str:
    if stamp["local"]:
        date = stamp["local"].join(("%d", "%m", "%Y") if dayfirst else ("%m", "%d", "%Y"))
    else:
        date = stamp["iso"].join(("%Y", "%m", "%d"))
    if not stamp["gap"]:
        return date
    zone = re.sub(r"Z|[+-].*", "%#z", stamp["zone"] or "")
    return f"{date}{stamp['gap']}%H:%M{':%S%.f' if stamp['seconds'] else ''}{zone}"
