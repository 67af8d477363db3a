"""The reader's stages, in order."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from outsample.core.bars import COLUMNS
from outsample.core.errors import InputError
from outsample.data.cache import cached
from outsample.data.checks import clean, traded
from outsample.data.market import Market
from outsample.data.moments import instant
from outsample.data.options import Reading
from outsample.data.origin import Origin
from outsample.data.resampling import resample
from outsample.data.rows import read_rows
from outsample.data.sessions import Sessions, place, stated
from outsample.data.simulated import Simulated
from outsample.data.symbols import default_names, pick
from outsample.data.tables import file_table, find_files, frame_table, head_table, stem
from outsample.data.ticks import holds_trades, read_trades

TRADES_EVERY = "1m"


def read_paths(paths: Sequence[Path], options: Reading) -> Market:
    files = list(dict.fromkeys(file for path in paths for file in find_files(path)))
    if not files:
        raise InputError("There is nothing to read. Give at least one path.")
    request = options.model_dump_json(include=set(Reading.model_fields)) + str(options.outside)
    return cached(files, request, lambda: _read_files(files, options))


def read_frame(frame: Any, options: Reading) -> Market:
    origin = Origin("The frame")
    return _of_tables([(origin, "asset", frame_table(frame, origin))], options, origin)


def read_simulated(source: Simulated, options: Reading) -> Market:
    origin = Origin("The simulated market")
    sessions = stated("24/5" if source.weekdays else "24/7")
    return _shaped(pick(source.bars(), options.symbols, origin), sessions, options, origin)


def _read_files(files: Sequence[Path], options: Reading) -> Market:
    whole = Origin(files[0].name + (f" and {len(files) - 1} more" if files[1:] else ""))
    origins = [Origin(file.name, whole.notes) for file in files]
    if holds_trades(head_table(files[0], Origin(files[0].name)), options.columns):
        return _of_trades(files, options, whole)
    tables = [(o, stem(f), file_table(f, o)) for o, f in zip(origins, files, strict=True)]
    return _of_tables(tables, options, whole)


def _of_trades(files: Sequence[Path], options: Reading, whole: Origin) -> Market:
    if not options.every:
        whole.note(f"Made the trades into bars of {TRADES_EVERY}. Set `every` for another size.")
    bars = read_trades(
        files,
        whole,
        every=options.every or TRADES_EVERY,
        symbols=options.symbols,
        timezone=options.zone,
        dayfirst=options.dayfirst,
        decimal=options.decimal,
        columns=options.columns,
        inverse=options.inverse,
        start=options.start,
        end=options.end,
        sessions=stated(options.calendar) if options.calendar else None,
    )
    bars, sessions = place(bars, whole, calendar=options.calendar, timezone=options.zone)
    if not (options.calendar and options.length):  # They have their size already.
        options = options.model_copy(update={"every": None})
    return _shaped(bars, sessions, options, whole)


def _of_tables(
    tables: Sequence[tuple[Origin, str, pl.DataFrame]], options: Reading, whole: Origin
) -> Market:
    names = default_names([name for _, name, _ in tables], options.symbols)
    parts = [
        read_rows(
            table,
            origin,
            columns=options.columns,
            timezone=options.zone,
            dayfirst=options.dayfirst,
            decimal=options.decimal,
        ).with_columns(pl.col("symbol").fill_null(name))
        for (origin, _, table), name in zip(tables, names, strict=True)
    ]
    rows = pl.concat(parts, how="diagonal_relaxed")
    first = [name for name in (*COLUMNS, "vwap", "trades") if name in rows]
    rows = rows[[*first, *(name for name in rows.columns if name not in first)]]
    bars, sessions = place(
        clean(pick(rows, options.symbols, whole), whole),
        whole,
        calendar=options.calendar,
        timezone=options.zone,
        stamp=options.stamp,
        every=options.length,
        outside=options.outside,
    )
    # Bars with no trade still show the spacing, so they go only once it is known.
    return _shaped(traded(bars, whole), sessions, options, whole)


def _shaped(bars: pl.DataFrame, sessions: Sessions, options: Reading, origin: Origin) -> Market:
    """Cut to the dates, and resample."""
    kept = bars
    if options.start:
        kept = kept.filter(pl.col("time") >= instant(options.start))
    if isinstance(options.end, datetime):
        kept = kept.filter(pl.col("end") <= options.end)
    elif options.end:
        kept = kept.filter(pl.col("time").dt.date() <= options.end)
    if kept.is_empty():
        first, last = bars.select(pl.col("time").min(), pl.col("end").max()).row(0)
        raise origin.refusal(
            f"has no bars between `start` and `end`. Choose dates from {first} to {last}."
        )
    if options.length:
        kept = resample(kept, options.length, origin, sessions, inverse=bool(options.inverse))
    elif options.every:
        raise origin.refusal(
            f"holds bars, and bars of {options.every} are made from trades. "
            "Give a file of trades, or a length of time as `every`."
        )
    return Market(kept, sessions, tuple(origin.notes))
