"""Other series join a study's bars as of when they were published."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, floats, ticks
from outsample.core.durations import Duration, parse_duration
from outsample.core.errors import suggest
from outsample.core.step import Step, StudyPath
from outsample.data.origin import Origin
from outsample.data.publication import known_at
from outsample.data.sessions import CalendarOption, Zone
from outsample.data.sources import AnyDownload
from outsample.data.spacing import is_dated, regular_length

_LONG_WEEKEND, _LONG_HOLIDAY = 5 * DAY, 12 * DAY
_RECENT = 60  # values, whose longest wait shows when the next is overdue


class Outside(Step):
    """Another series, such as a ticker or one from FRED, and how it is joined to the bars."""

    path: StudyPath | None = None
    """The series' file, glob or folder."""
    source: AnyDownload | None = None
    """A download, such as `{kind: fred, symbol: DGS10}`, in place of `path`."""
    symbol: str | None = None
    """The symbol to take, where there are several."""
    timezone: Zone | None = None
    """The zone of its times, where they name none."""
    calendar: CalendarOption | None = None
    """Its market's calendar, which says when its daily bars end."""
    stamp: Literal["open", "close"] | None = None
    """Which end of a bar its time marks. In doubt, the open, so that it is known later."""
    name: str | None = Field(None, min_length=1)
    """Its column is `outside_<name>`. By default its FRED id, ticker or file name."""
    columns: tuple[str, ...] = Field(("close",), min_length=1)
    """The columns to join. Any but `close` becomes `outside_<name>_<column>`."""
    lag: Duration | None = None
    """How long after its period ends a value is known. By default, by the kind of series."""
    max_missing: float = Field(0.02, ge=0, le=1)
    """The series is dropped if more than this share of bars would have no recent value."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.path is None) == (self.source is None):
            raise ValueError("a series needs `path` or `source`, and not both.")
        return self


def column_name(series: str, column: str) -> str:
    return f"outside_{series}" + ("" if column == "close" else f"_{column}")


def join(
    bars: pl.DataFrame,
    series: Sequence[tuple[Outside, pl.DataFrame]],
    origin: Origin,
    *,
    whole_days: bool = False,
) -> pl.DataFrame:
    """`bars` with the latest value of each series that was known at each bar's `end`.

    `whole_days` says that the market's days really do run to midnight UTC.
    """
    ends = ticks(bars["end"]) if whole_days else _earliest_ends(bars, origin)
    names_by_rule = defaultdict(list)
    for options, own in series:
        name = options.name or own["symbol"][0]
        columns = {column_name(name, column): column for column in options.columns}
        _refuse_unfit(name, own, columns, bars, origin)
        known, rule = known_at(own, parse_duration(options.lag) if options.lag else None)
        known = np.maximum.accumulate(known)
        latest = np.searchsorted(known, ends, side="right") - 1
        fresh = (latest >= 0) & (ends - known[latest] <= _shelf_life(own))
        # Waiting for the first value to be published is a warm-up, not a gap.
        waiting = (latest < 0) & (ends >= ticks(own["time"])[0])
        missing = float(np.mean(~(fresh | waiting))) if fresh.any() else 1.0
        if missing > options.max_missing:
            first, last = own["time"].dt.date().gather([0, -1])
            origin.note(
                f"Dropped the series {name}, which runs from {first} to {last}: {missing:.1%} of "
                f"bars would have no recent value, and `max_missing` is {options.max_missing:g}."
            )
            continue
        if ends.max() - known[-1] > np.diff(known[-_RECENT:]).max(initial=0):
            origin.note(
                f"The series {name} is out of date: its last value is of {own['time'][-1]:%F}, "
                "and a later one should be known by the last bar."
            )
        names_by_rule[rule].append(name)
        bars = bars.with_columns(
            pl.Series(ours, np.where(fresh, floats(own[theirs])[latest], np.nan), nan_to_null=True)
            for ours, theirs in columns.items()
        )
    for rule, names in names_by_rule.items():
        origin.note(f"Joined the series {', '.join(names)}, taking each value as known {rule}.")
    return bars


def _earliest_ends(bars: pl.DataFrame, origin: Origin) -> Ints:
    """Midnight UTC stands for a close that is not known. By then Sydney has opened again."""
    ends = ticks(bars["end"])
    if not is_dated(bars) and (regular_length(bars) or 0) < DAY:
        return ends
    time, end = pl.col("time"), pl.col("end")
    dated = time == time.dt.truncate("1d")
    weekends = ((time.dt.weekday() == 6).any() & (time.dt.weekday() == 7).any()).over("symbol")
    never_shuts = weekends & (end - time == pl.duration(days=1))
    doubtful = bars.select(dated & (end == end.dt.truncate("1d")) & ~never_shuts).to_series()
    origin.count(
        doubtful.sum(),
        "bar",
        "The hour at which {} closed is not known, so each sees only what was published before "
        "its last day began in UTC. For daily bars, `calendar` states the close.",
    )
    return np.asarray(ends - DAY * doubtful.to_numpy())


def _shelf_life(series: pl.DataFrame) -> int:
    """How long after its publication a value still stands for the series."""
    length = regular_length(series) or 0
    return _LONG_WEEKEND if length < DAY else max(_LONG_HOLIDAY, 2 * length)


def _refuse_unfit(
    name: str, series: pl.DataFrame, columns: dict[str, str], bars: pl.DataFrame, origin: Origin
) -> None:
    if (symbols := series["symbol"].n_unique()) > 1:
        raise origin.refusal(
            f"the series {name} holds {symbols} symbols. Choose one with its `symbol`."
        )
    numeric = [column for column, dtype in series.schema.items() if dtype.is_numeric()]
    for ours, theirs in columns.items():
        if theirs not in numeric:
            raise origin.refusal(
                f"the series {name} has no column of numbers '{theirs}'. {suggest(theirs, numeric)}"
            )
        if ours in bars:
            raise origin.refusal(f"two columns would be '{ours}'. Give the series another `name`.")
