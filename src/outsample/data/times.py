"""Cells become times in UTC."""

import re
from dataclasses import dataclass
from datetime import time

import polars as pl

from outsample.core.bars import DAY, TIME
from outsample.data.date_orders import likely_orders, refuse_half_swapped
from outsample.data.digits import from_numbers, parted, whole_epochs
from outsample.data.numbers import without_blanks
from outsample.data.origin import Origin
from outsample.data.spellings import FIRST_YEAR, respelt

_CLOCK = r"\d{1,2}:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<half> [aApP]M)?"
_STAMP = re.compile(
    r"(?:\d{4}(?P<iso>[-/.]?)\d{1,2}(?P=iso)\d{1,2}"
    r"|\d{1,2}(?P<local>[-/.])\d{1,2}(?P=local)(?P<year>\d{4}|\d\d))"
    rf"(?:(?P<gap>[TD ]){_CLOCK}(?P<zone> ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
)
_YEAR_1000, _YEAR_9000 = -354_285, 2_567_655  # In days from 1970.
_NOT_A_TIME = "is not a time. Write it like 2024-01-31 09:30:00, 1/31/2024 or a past Unix epoch."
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


def _is_clock(column: pl.Series) -> bool:
    """Whether the column holds times of day with no date."""
    first = without_blanks(column.drop_nulls().head(100)).drop_nulls().first()
    return re.match(r"\D{0,3}\d{1,2}(:\d\d| ?[aApP][mM])", str(first)) is not None


def with_clock(date: pl.Series, clock: pl.Series) -> pl.Series | None:
    """Dates and times of day as one column, or None if `clock` holds anything else."""
    if clock.dtype == pl.Duration:
        clock = clock.dt.total_nanoseconds().cast(pl.Time)
    # Excel puts a bare time on its day zero.
    text = without_blanks(clock).str.replace(r"^1899-12-3[01] |^1900-01-01 ", "")
    if text.is_null().all():
        return None
    if text.str.contains(r"^\d{1,6}(\.0)?$").all():  # 931 and 93100 are 09:31, and 9 is 09:00.
        digits = text.str.strip_suffix(".0")
        widest = digits.str.len_bytes().sort(descending=True, nulls_last=True)[0]
        digits = digits.str.zfill(widest + widest % 2)
        text = digits.str.pad_end(6, "0").str.replace(r"(..)(..)(..)", "$1:$2:$3")
    elif text.str.contains(r"^0(\.\d+)?$").all():  # A share of the day.
        seconds = (text.cast(pl.Float64) * 86_400).round().cast(pl.Int64)
        text = (seconds * 10**9).cast(pl.Time, strict=False).cast(pl.String)
    elif not _is_clock(text):
        return None
    day = without_blanks(date).str.replace(r"[T ]00:00(:00(\.0+)?)?$|^(\d{8})\.0$", "$3")
    if day.str.contains(r"^\d{5}(\.0)?$").all():
        day = from_numbers(day).dt.date().cast(pl.String)
    return day + " " + text


def read_stamps(column: pl.Series, dayfirst: bool | None, origin: Origin) -> Stamps:
    if column.dtype in (pl.Date, pl.Datetime):
        times = column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column
        wall = times.dt.replace_time_zone(None).dt.cast_time_unit("us")
        origin.refuse_cells(_is_far_off(wall), column, _NOT_A_TIME)
        return Stamps(column, _in_us(times), _dates(wall))
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Null)):
        raise origin.refusal(f"column '{column.name}' holds {column.dtype}. Give it times.")
    if (epochs := whole_epochs(column)) is not None:
        return Stamps(column, epochs, _dates(epochs))
    text = column.cast(pl.String)
    if not text.str.contains(r"^\d.*\w$").all():  # Clean columns skip the slow text pass.
        text = without_blanks(text)
    first = str(text.drop_nulls().first())
    if re.fullmatch(r"(?i)\d[.,]\d{0,6}e\+?\d+", first) and text.n_unique() < len(text) / 2:
        raise origin.refusal(
            f"column '{column.name}': a spreadsheet has rounded the times, as in '{first}'. "
            "Export the file again, with that column formatted as whole numbers."
        )
    if re.fullmatch(r"(?i)-?[\d.]+e\+?\d+|-?\d+([.,]\d*)?", first):
        times = _from_digits(text, dayfirst, origin)
    else:
        times = _from_text(text, dayfirst, origin)
        if not (text.str.slice(4, 1) == "-").all():
            refuse_half_swapped(text, times, origin)
    unread = text.is_not_null() & _is_far_off(times).fill_null(True)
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
    if times.null_count() > stamps.times.null_count():
        refuse_skipped(stamps.times, timezone, stamps.cells, origin)
    return _in_us(times)


def refuse_skipped(wall: pl.Series, timezone: str, cells: pl.Series, origin: Origin) -> None:
    real = wall.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    origin.refuse_cells(
        real.is_null() & wall.is_not_null(),
        cells,
        f"was skipped when the clocks went forward in {timezone}. Check `timezone`.",
    )


def _is_far_off(times: pl.Series) -> pl.Series:
    """Of times in microseconds. Databases write 0001-01-01 and 9999-12-31 for no date."""
    return ~times.to_physical().is_between((_YEAR_1000 + 1) * DAY, _YEAR_9000 * DAY, closed="left")


def _in_us(times: pl.Series) -> pl.Series:
    """In microseconds, and in UTC unless naive."""
    zoned = getattr(times.dtype, "time_zone", None)
    return (times.dt.convert_time_zone("UTC") if zoned else times).dt.cast_time_unit("us")


def _dates(wall: pl.Series) -> pl.Series | None:
    dated = all((part.dt.time() == time()).all() for part in (wall.head(), wall))
    return wall.cast(TIME) if dated else None


def _from_digits(text: pl.Series, dayfirst: bool | None, origin: Origin) -> pl.Series:
    times = from_numbers(text.str.replace(",", ".", literal=True))
    if times.null_count() > text.null_count() and (dashed := parted(text)) is not None:
        return min(times, _from_text(dashed, dayfirst, origin), key=pl.Series.null_count)
    return times


def _from_text(text: pl.Series, dayfirst: bool | None, origin: Origin) -> pl.Series:
    """Without `dayfirst`, the order of day and month is the one that fits the whole column."""
    if re.match(r"\d{4}", str(text.drop_nulls().first())):  # Most files need no more than this.
        times = _parse(text, "")
        if times.null_count() == text.null_count():
            return times
    month = text.str.extract(r"^(\p{L}+)\.?[-/ ]\d\d$")
    origin.refuse_cells(
        (month == month.shift()) & (text != text.shift()), text, "has no year. Write it in full."
    )
    plain = respelt(text)
    orders = ["mdy", "dmy"] if dayfirst is None else ["dmy" if dayfirst else "mdy"]
    if plain.str.contains(r"^\d\d[-/.]\d\d?[-/.]\d\d?\b").all():
        orders.append("ymd")
    readings = {order: _parse(plain, order) for order in orders}
    likely = likely_orders(readings)
    if dayfirst is not None:
        return readings[likely[0]]
    if "dmy" in likely and plain.str.contains(r"^\d\d?\.\d\d?\.").all():  # Never American.
        return readings["dmy"]
    times = readings[likely[0]]
    if times.null_count() == text.null_count():
        for order in likely[1:]:
            origin.refuse_cells(
                times != readings[order],
                text,
                "could be day or month first, and the spacing of the dates fits both. "
                "Set `dayfirst` to true or false.",
            )
    return times


def _parse(text: pl.Series, order: str) -> pl.Series:
    """Parse in the first cell's spelling, then in that of the first cell left, and so on."""
    times = pl.Series(text.name, dtype=pl.Datetime("us")).extend_constant(None, len(text))
    for attempt in range(_MOST_SPELLINGS):
        stamp = _STAMP.fullmatch(str(text.filter(times.is_null()).drop_nulls().first()))
        if stamp is None or (stamp["local"] and not order):
            break
        more = text.str.to_datetime(_spelling(stamp, order), time_unit="us", strict=False)
        if stamp["zone"]:
            more = more.cast(TIME)
        if attempt and more.dtype != times.dtype:  # Some with a zone and some without.
            break
        if len(stamp["year"] or "") == 2:
            recent = more.dt.year().fill_null(0) < FIRST_YEAR + 100
            more = more.zip_with(recent, more.dt.offset_by("-100y"))
        # `%Y` would take a two-digit year as it stands.
        more = more.set(more.dt.epoch("d").fill_null(0) <= _YEAR_1000, None)
        times = times.cast(more.dtype).fill_null(more)
    return times


def _spelling(stamp: re.Match[str], order: str) -> str:
    if stamp["local"]:
        date = stamp["local"].join(f"%{part}" for part in order)
        date = date.replace("y", "Y") if len(stamp["year"]) == 4 else date
    else:
        date = stamp["iso"].join(("%Y", "%m", "%d"))
    if not stamp["gap"]:
        return date
    seconds = ":%S%.f" if stamp["seconds"] else ""
    clock = f"%I:%M{seconds} %p" if stamp["half"] else f"%H:%M{seconds}"
    return date + stamp["gap"] + clock + re.sub(r"Z|[+-].*", "%#z", stamp["zone"] or "")
