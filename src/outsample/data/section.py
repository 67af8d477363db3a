"""A study's `data` section, which runs the reader's stages in order."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

import polars as pl
from pydantic import Field, ValidationError, field_validator, model_validator

from outsample.core.bars import COLUMNS, TIME
from outsample.core.durations import Duration, parse_duration
from outsample.core.errors import InputError, suggest
from outsample.core.step import Step, StudyPath
from outsample.data.checks import clean, traded
from outsample.data.headers import ALIASES
from outsample.data.moments import Moment, instant
from outsample.data.origin import Origin
from outsample.data.resampling import resample
from outsample.data.rows import read_rows
from outsample.data.simulated import Simulated
from outsample.data.spacing import with_ends
from outsample.data.symbols import default_names, pick
from outsample.data.tables import file_table, find_files, frame_table, stem

Source = Annotated[Simulated, Field(discriminator="kind")]

_LAYOUT = list(zip(COLUMNS, [pl.String, TIME, TIME, *[pl.Float64] * 5], strict=True))


@dataclass(frozen=True)
class Market:
    """Checked bars, and sentences on what was repaired or assumed to get them."""

    bars: pl.DataFrame
    notes: tuple[str, ...] = ()


class Data(Step):
    """Where the bars come from, and how to read them."""

    path: StudyPath | None = None
    """A CSV or Parquet file, a glob or a folder."""
    source: Source | None = None
    """A source of bars, in place of `path`."""
    every: Duration | None = None
    """The length to resample to, such as `10m`, `1h`, `1d` or `1w`."""
    symbol: str | tuple[str, ...] | None = None
    """The symbols to keep, or a name for data that has none."""
    start: Moment | None = None
    """Keep bars that start at or after this date or time, in UTC."""
    end: Moment | None = None
    """Keep bars up to and including this date, or known by this time, in UTC."""
    timezone: str | None = None
    """The zone of times that name none, such as `America/New_York`. UTC if not set."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Our name for a column, and the file's, where the usual names do not find it."""
    dayfirst: bool | None = None
    """Whether 1/2/2024 is in February. Needed only if the file fits both orders."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in (zones := available_timezones()):
            raise ValueError(f"unknown time zone '{zone}'. {suggest(zone, sorted(zones))}")
        return zone

    @field_validator("columns")
    @classmethod
    def _our_columns(cls, columns: dict[str, str]) -> dict[str, str]:
        for name in columns:
            if name not in ALIASES:
                raise ValueError(f"'{name}' is not a column of bars. {suggest(name, ALIASES)}")
        return columns

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.path and self.source:
            raise ValueError("give `path` or `source`, not both.")
        if self.start and self.end and instant(self.start).date() > instant(self.end).date():
            raise ValueError(f"`start` ({self.start}) is after `end` ({self.end}). Swap them.")
        return self

    def load(self, frame: Any = None) -> Market:
        """Read the path or source, or a Polars or pandas `frame` in its place."""
        if frame is not None:
            origin = Origin("The frame")
            return self._read([(origin, "asset", frame_table(frame, origin))], origin)
        if self.source:
            origin = Origin(f"The {self.source.kind} market")
            return self._shaped(pick(self.source.bars(), self._wanted, origin), origin)
        if self.path:
            return self._read_paths([self.path])
        raise InputError("data: there is nothing to read. Give `path` or `source`.")

    @property
    def _wanted(self) -> tuple[str, ...]:
        return (self.symbol,) if isinstance(self.symbol, str) else self.symbol or ()

    @property
    def _length(self) -> int | None:
        return parse_duration(self.every) if self.every else None

    def _read_paths(self, paths: Sequence[Path]) -> Market:
        files = list(dict.fromkeys(file for path in paths for file in find_files(path)))
        if not files:
            raise InputError("There is nothing to read. Give at least one path.")
        whole = Origin(files[0].name + (f" and {len(files) - 1} more" if files[1:] else ""))
        origins = [Origin(file.name, whole.notes) for file in files]
        tables = [(o, stem(f), file_table(f, o)) for o, f in zip(origins, files, strict=True)]
        return self._read(tables, whole)

    def _read(self, tables: Sequence[tuple[Origin, str, pl.DataFrame]], whole: Origin) -> Market:
        names = default_names([name for _, name, _ in tables], self._wanted)
        parts = [
            read_rows(
                table, origin, columns=self.columns, timezone=self.timezone, dayfirst=self.dayfirst
            ).with_columns(pl.col("symbol").fill_null(name))
            for (origin, _, table), name in zip(tables, names, strict=True)
        ]
        rows = pl.concat(parts, how="diagonal_relaxed")
        first = [name for name in (*COLUMNS, "vwap", "trades") if name in rows]
        rows = rows[[*first, *(name for name in rows.columns if name not in first)]]
        rows = clean(pick(rows, self._wanted, whole), whole)
        # Bars with no trade still show the spacing, so they go only once it is known.
        return self._shaped(traded(with_ends(rows, self._length, whole), whole), whole)

    def _shaped(self, bars: pl.DataFrame, origin: Origin) -> Market:
        kept = bars
        if self.start:
            kept = kept.filter(pl.col("time") >= instant(self.start))
        if isinstance(self.end, datetime):
            kept = kept.filter(pl.col("end") <= self.end)
        elif self.end:
            kept = kept.filter(pl.col("time").dt.date() <= self.end)
        if kept.is_empty():
            first, last = bars.select(pl.col("time").min(), pl.col("end").max()).row(0)
            raise origin.refusal(
                f"has no bars between `start` and `end`. Choose dates from {first} to {last}."
            )
        if self._length:
            kept = resample(kept, self._length, origin)
        return Market(kept, tuple(origin.notes))


def read_bars(
    source: Any,
    *,
    every: str | None = None,
    symbol: str | Sequence[str] | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
) -> pl.DataFrame:
    """Checked bars from a path, a list of paths, or a Polars or pandas frame.

    The options are those of `Data`. Notes go to the `outsample` logger, at INFO.
    """
    try:
        data = Data(
            every=every,
            symbol=symbol,
            start=start,
            end=end,
            timezone=timezone,
            columns=columns or {},
            dayfirst=dayfirst,
        )
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(": ".join([*map(str, fault["loc"][:1]), cause])) from None
    paths = [source] if isinstance(source, str | PathLike) else source
    if isinstance(paths, list | tuple):
        market = data._read_paths([Path(path).expanduser() for path in paths])
    else:
        market = data.load(source)
    for note in market.notes:
        logging.getLogger("outsample").info("%s", note)
    return market.bars


def as_bars(frame: Any) -> pl.DataFrame:
    """`frame` itself if it is already in our layout and order, and otherwise `read_bars` of it."""
    if isinstance(frame, pl.DataFrame) and list(frame.schema.items())[: len(COLUMNS)] == _LAYOUT:
        symbol, time = pl.col("symbol"), pl.col("time")
        in_order = (symbol > symbol.shift()) | (symbol == symbol.shift()) & (time > time.shift())
        sound = frame.select(
            in_order.all(),
            pl.col(COLUMNS[3:]).is_finite().all(),
        )
        if all(sound.row(0)) and not any(frame[name].has_nulls() for name in COLUMNS):
            return frame
    return read_bars(frame)
