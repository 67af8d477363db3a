"""Reading newer data, and holding it against what the run was made of."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from outsample.core.bars import BASKET_WEIGHT, DAY, each_symbol, symbol_edges, ticks
from outsample.core.durations import WEEK, parse_duration
from outsample.core.errors import InputError
from outsample.core.files import expanded
from outsample.core.step import Step
from outsample.core.wording import named
from outsample.data import Data, Market, Simulated
from outsample.data.origin import Origin
from outsample.data.paths import find_files, stem
from outsample.data.symbols import default_names
from outsample.data.tables import head_table
from outsample.data.ticks import holds_trades, is_event_size
from outsample.study.run import Run
from outsample.study.summary import bar_length

LONGEST_PAUSE = 2 * WEEK

AnyStep = TypeVar("AnyStep", bound=Step)


@dataclass(frozen=True)
class Studied:
    """What a run's summary says of its data."""

    starts: dict[str, datetime]
    """Each symbol's first bar."""
    end: datetime
    """When the last bar started."""
    lasts: dict[str, tuple[datetime, float]]
    """Each symbol's last bar, and its close."""
    longest_pause: float
    code: dict[str, str | None]
    weights: dict[str, float]
    columns: list[str]
    every: str | None
    sessions: str
    kept: Path
    """Where the run keeps bars that came as a frame."""

    @classmethod
    def of(cls, run: Run) -> Self:
        try:
            data = run.summary["data"]
            symbols, read = data["symbols"], datetime.fromisoformat
            return cls(
                {name: read(data["starts"][name]) for name in symbols},
                read(data["end"]),
                {name: (read(data["lasts"][name][0]), data["lasts"][name][1]) for name in symbols},
                float(data["longest_pause"]),
                dict(run.summary["code"]),
                {name: float(data["weights"][name]) for name in symbols},
                [*data["columns"]],
                data["every"],
                data["sessions"],
                run.folder / "bars.parquet",
            )
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{run.folder / 'summary.json'} is damaged. Run the study again."
            ) from error

    def cut_short(self, bars: pl.DataFrame) -> list[bool]:
        """For each symbol, whether its bars start later than they did in the run."""
        firsts = bars.select("symbol", "time")[symbol_edges(bars)[:-1]]
        return [time > self.starts[symbol] for symbol, time in firsts.iter_rows()]


def read_newer(section: Data, studied: Studied, data: Any, now: datetime) -> Market:
    """The run's symbols from the run's start, in finished bars. `data` is a path or a frame."""
    is_frame = not isinstance(data, str | PathLike | None)
    section = _up_to_date(section, studied, None if is_frame else data)
    files = find_files(section.path) if section.path and not is_frame else []
    # Before reading, so that a file which grows meanwhile does not seem to have been complete.
    written = max((file.stat().st_mtime for file in files), default=None)
    market = section.load(data if is_frame else None)
    origin = Origin("The data", list(market.notes))
    bars = _of_run_symbols(market.bars, studied, files, origin)
    _check_like(bars, studied, origin)

    time, end = pl.col("time"), pl.col("end")
    unfinished = end > now
    if written is not None:
        moment = datetime.fromtimestamp(written, UTC)
        unfinished |= (time <= moment) & (end > moment)
    if files and _last_bar_is_open(section, files[0]):
        unfinished |= end == end.max()
    bars = bars.filter(~unfinished) if (count := bars.select(unfinished.sum()).item()) else bars
    origin.count(
        count, "unfinished bar", "Ignored {}, not over by now or when the data was written."
    )

    bars = _from_run_start(bars, studied)
    if bars.is_empty():
        raise origin.refusal("has no finished bar since the run's start. Give newer data.")
    if section.every and is_event_size(section.every) and any(studied.cut_short(bars)):
        raise origin.refusal(
            f"is too short: bars of {section.every} are counted from the first trade. "
            f"Give the trades from the run's start, {min(studied.starts.values()):%Y-%m-%d %H:%M}."
        )
    return replace(market, bars=bars, notes=tuple(origin.notes))


def overdue(market: Market, studied: Studied, now: datetime) -> Iterator[bool]:
    """For each symbol, whether a later bar than its last should have ended by now."""
    moment = int(ticks(pl.Series([now]))[0])
    for own in each_symbol(market.bars):
        end = int(ticks(own["end"])[-1])
        if studied.every is None:  # Bars of so many trades: longer than any has taken.
            yield moment - end > np.diff(ticks(own["end"])).max(initial=0)
            continue
        length = parse_duration(studied.every)
        if market.sessions.continuous or length > DAY or moment - end > LONGEST_PAUSE:
            yield moment >= end + length
            continue
        schedule = market.sessions.schedule(end, end)
        if length == DAY:
            dates = schedule.days()
            yield moment >= dates.close[dates.date > ticks(own["time"])[-1]].min(initial=2**62)
        else:
            part = schedule.close[:-1].searchsorted(end, side="right")
            yield moment >= min(max(end, schedule.open[part]) + length, schedule.close[part])


def _up_to_date(section: Data, studied: Studied, path: Any) -> Data:
    series = tuple(_lifted(each) for each in section.series)
    changes: dict[str, Any] = {"series": series, "end": None}
    if path is not None:
        changes |= {"path": expanded(path).absolute(), "source": None}
    if section.path == studied.kept:
        changes["every"] = studied.every  # A run on a frame keeps its bars, not how it made them.
    return _lifted(section).model_copy(update=changes)


def _lifted(step: AnyStep) -> AnyStep:
    """With its download going on to the present."""
    source = getattr(step, "source", None)
    if source is None or isinstance(source, Simulated):
        return step
    return step.model_copy(update={"source": source.model_copy(update={"end": None})})


def _last_bar_is_open(section: Data, file: Path) -> bool:
    """Only a later trade shows that a period is over. The reader sees to the other kinds of bar."""
    if section.calendar or (section.every and not section.length):
        return False
    return holds_trades(head_table(file, Origin(file.name)), section.columns)


def _of_run_symbols(
    bars: pl.DataFrame, studied: Studied, files: list[Path], origin: Origin
) -> pl.DataFrame:
    symbols, wanted = bars["symbol"].gather(symbol_edges(bars)[:-1]).to_list(), list(studied.starts)
    unnamed = default_names([stem(file) for file in files] or ["asset"], ())
    if len(symbols) == len(wanted) == 1 and symbols != wanted and symbols[0] in unnamed:
        origin.note(f"Took the data, which is named {symbols[0]}, for the run's {wanted[0]}.")
        bars, symbols = bars.with_columns(symbol=pl.lit(wanted[0])), wanted
    if extra := [symbol for symbol in symbols if symbol not in studied.starts]:
        if len(extra) == len(symbols):
            raise origin.refusal(
                f"has {named(symbols)}, but the run was made of {named(wanted)}. "
                "Give data of those symbols, or run the study on these."
            )
        origin.note(f"Left out the symbols that the run did not have: {named(extra)}.")
        bars = bars.filter(pl.col("symbol").is_in(wanted))
    if absent := sorted({*wanted} - {*symbols}):
        origin.note(
            f"The data lacks the run's {named(absent)}. Their share of equity stays in cash, and "
            "any ranks, basket features and hedges are of the others alone."
        )
    if BASKET_WEIGHT in studied.columns:
        weights = pl.col("symbol").replace_strict(studied.weights, return_dtype=pl.Float64)
        bars = bars.with_columns(weights.alias(BASKET_WEIGHT))
    return bars


def _check_like(bars: pl.DataFrame, studied: Studied, origin: Origin) -> None:
    if (every := bar_length(bars)) != studied.every:
        found, wanted = (length or "no fixed length" for length in (every, studied.every))
        raise origin.refusal(
            f"has bars of {found}, but the run's are of {wanted}. Give bars like the run's."
        )
    if absent := [name for name in studied.columns if name not in bars]:
        origin.note(f"The data lacks the run's columns {named(absent)}.")
    if extra := [name for name in bars.columns if name not in studied.columns]:
        origin.note(f"The data has columns that the run did not: {named(extra)}.")


def _from_run_start(bars: pl.DataFrame, studied: Studied) -> pl.DataFrame:
    """Older bars would change a running total, such as OBV, from what the model learned."""
    parts = [
        own.slice(own["time"].search_sorted(studied.starts[own["symbol"][0]]))
        for own in each_symbol(bars)
    ]
    return bars if sum(map(len, parts)) == len(bars) else pl.concat(parts, rechunk=True)
