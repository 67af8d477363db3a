"""The reader's stages, in order."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from outsample.core.bars import COLUMNS
from outsample.core.errors import InputError
from outsample.data.basket import weighed
from outsample.data.cache import cached
from outsample.data.checks import clean, traded
from outsample.data.columnwise import keep
from outsample.data.gresearch import Assets, contest_files
from outsample.data.market import Market
from outsample.data.moments import instant, stop
from outsample.data.options import Reading
from outsample.data.origin import Origin
from outsample.data.paths import find_files, stem
from outsample.data.resampling import resample
from outsample.data.rows import read_rows
from outsample.data.sessions import Sessions, place, stated
from outsample.data.simulated import Simulated
from outsample.data.symbols import default_names, pick
from outsample.data.tables import file_table, frame_table, head_table
from outsample.data.ticks import holds_trades, read_trades

TRADES_EVERY = "1m"


def read_paths(paths: Sequence[Path], options: Reading) -> Market:
    files = list(dict.fromkeys(file for path in paths for file in find_files(path)))
    if not files:
        raise InputError("There is nothing to read. Give at least one path.")
    files, details = contest_files(files)
    request = options.model_dump_json(include=set(Reading.model_fields)) + str(options.outside)
    sources = [*files, details] if details else files
    return cached(sources, request, lambda: _read_files(files, details, options))


def read_frame(frame: Any, options: Reading) -> Market:
    origin = Origin("The frame")
    (name,) = default_names(["asset"], options.symbols)
    return _of_rows([_rows(frame_table(frame, origin), origin, name, options)], options, origin)


def read_simulated(source: Simulated, options: Reading) -> Market:
    origin = Origin("The simulated market")
    sessions = stated("24/5" if source.weekdays else "24/7")
    return _shaped(pick(source.bars(), options.symbols, origin), sessions, options, origin)


def _read_files(files: Sequence[Path], details: Path | None, options: Reading) -> Market:
    whole = Origin(files[0].name + (f" and {len(files) - 1} more" if files[1:] else ""))
    if holds_trades(head_table(files[0], Origin(files[0].name)), options.columns):
        return _of_trades(files, options, whole)
    assets = Assets.read(details) if details else None
    if assets:
        whole.note(f"Took the assets' names and weights from {assets.file.name}.")
        options = options.model_copy(update={"weights": options.weights or assets.weights})
    plain = None if options.decimal == "," else options.columns
    origins = [Origin(file.name, whole.notes) for file in files]
    names = default_names(list(map(stem, files)), options.symbols)
    parts = (
        _rows(file_table(file, origin, plain), origin, name, options, assets)
        for file, origin, name in zip(files, origins, names, strict=True)
    )
    return _of_rows(parts, options, whole)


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


def _rows(
    table: pl.DataFrame, origin: Origin, name: str, options: Reading, assets: Assets | None = None
) -> pl.DataFrame:
    """`name` is the symbol of rows that have none."""
    rows = read_rows(
        table,
        origin,
        columns=options.columns,
        timezone=options.zone,
        dayfirst=options.dayfirst,
        decimal=options.decimal,
    )
    symbols = assets.named(rows["symbol"], origin) if assets else rows["symbol"]
    return rows.with_columns(symbol=symbols.fill_null(name))


def _merged(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(parts, how="diagonal_relaxed", rechunk=False)
    first = [name for name in (*COLUMNS, "vwap", "trades") if name in rows]
    return rows[[*first, *(name for name in rows.columns if name not in first)]]


def _of_rows(parts: Iterable[pl.DataFrame], options: Reading, whole: Origin) -> Market:
    # No name holds the rows between stages, so each stage frees what it replaces.
    bars, sessions = place(
        clean(pick(_merged(parts), options.symbols, whole), whole),
        whole,
        calendar=options.calendar,
        timezone=options.zone,
        stamp=options.stamp,
        every=options.length,
        outside=options.outside,
    )
    # Bars with no trade still show the spacing, so they go only once it is known.
    bars = traded(bars, whole)
    return _shaped(bars, sessions, options, whole)


def _shaped(bars: pl.DataFrame, sessions: Sessions, options: Reading, origin: Origin) -> Market:
    """Cut to the dates, in place, and then resample and weigh."""
    _cut(bars, options, origin)
    if options.length:
        bars = resample(bars, options.length, origin, sessions, inverse=bool(options.inverse))
    elif options.every:
        raise origin.refusal(
            f"holds bars, and bars of {options.every} are made from trades. "
            "Give a file of trades, or a length of time as `every`."
        )
    return Market(weighed(bars, options.weights, origin), sessions, tuple(origin.notes))


def _cut(bars: pl.DataFrame, options: Reading, origin: Origin) -> None:
    times = bars["time"]
    wanted, skipped = times.is_not_null(), times.is_null()
    if options.start:
        wanted &= times >= instant(options.start)
    if isinstance(options.end, datetime):
        wanted &= bars["end"] <= options.end
    elif options.end:
        wanted &= times < stop(options.end)
    if not wanted.any():
        first, last = bars.select(pl.col("time").min(), pl.col("end").max()).row(0)
        raise origin.refusal(
            f"has no bars between `start` and `end`. Choose dates from {first} to {last}."
        )
    if origin.notes:
        sentence = "Left out {} outside `start` and `end`. The notes above count those too."
        origin.count((~wanted).sum(), "bar", sentence)
    for span in options.skip:
        skipped |= (times >= instant(span.start)) & (times < stop(span.end))
    if not (wanted & ~skipped).any():
        raise origin.refusal("has no bars outside the spans of `skip`. Shorten them.")
    origin.count((wanted & skipped).sum(), "bar", "Left out {} in the spans of `skip`.")
    del times
    keep(bars, wanted & ~skipped)
