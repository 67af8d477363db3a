"""One file's rows become checked trades in the spool, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.bars import TIME
from outsample.core.durations import YEAR
from outsample.data.archives import ahead
from outsample.data.limits import refuse_many_symbols
from outsample.data.numbers import ENDLESS, read_numbers
from outsample.data.origin import Origin
from outsample.data.ticks import stamps
from outsample.data.ticks.dumps import Chunks, Dump, distinct
from outsample.data.ticks.spool import TRADE, Spool, Trades

LONGEST_GAP = 10 * YEAR
STRAY = "is over 10 years from the other trades. Remove the row, or set `start` and `end`."
_UNKNOWN = np.iinfo(np.int64).min  # What a null time becomes in NumPy.


@dataclass
class Parser:
    """Fills a spool, and remembers what it met on the way."""

    spool: Spool
    wanted: tuple[str, ...]
    timezone: str | None
    dayfirst: bool | None
    since: int
    until: int
    present: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    """Rows, by the sentence that says what was done with them."""

    def add(self, dumps: Sequence[Dump]) -> None:
        with closing(ahead((dump, *chunk) for dump in dumps for chunk in dump.chunks())) as chunks:
            for dump, own in groupby(chunks, itemgetter(0)):
                self._add_file(dump, (chunk[1:] for chunk in own))

    def _add_file(self, dump: Dump, chunks: Chunks) -> None:
        repeated_hours = []
        for chunk, symbols, rows in self._wanted_rows(dump, chunks):
            for symbol, trades, in_utc in self._trades(chunk, symbols, dump, rows):
                run = self.spool.run(symbol, dump.origin)
                run.follow(trades)
                if in_utc is not None:
                    if (repeated := in_utc == _UNKNOWN).any():
                        repeated_hours.append((symbol, trades[repeated]))
                    trades = _at(trades, in_utc)[~repeated]
                self.spool.add(run, trades)
        # Only the whole file shows which way it runs, and so which of two hours is the first.
        for symbol in dict(repeated_hours):
            trades = np.concatenate([part for name, part in repeated_hours if name == symbol])
            run = self.spool.run(symbol, dump.origin)
            times = stamps.from_repeated_hour(trades["time"], str(self.timezone), run.rises < 0)
            self.spool.add(run, _at(trades, times)[self._in_dates(times)])

    def _wanted_rows(
        self, dump: Dump, chunks: Chunks
    ) -> Iterator[tuple[pl.DataFrame, pl.Series, Origin]]:
        """Chunks of the wanted symbols alone, each with its column of symbols."""
        for chunk, rows in chunks:
            symbols = dump.symbols(chunk)
            present = distinct(symbols)
            self.present.update(filter(None, present))
            refuse_many_symbols(len(self.wanted or self.present), rows)
            if self.wanted and not set(present) <= set(self.wanted):
                kept = symbols.is_in(self.wanted).fill_null(False)
                chunk, symbols, rows = chunk.filter(kept), symbols.filter(kept), rows.only(kept)
            if chunk.height:
                yield chunk, symbols, rows

    def _trades(
        self, chunk: pl.DataFrame, symbols: pl.Series, dump: Dump, rows: Origin
    ) -> Iterator[tuple[str, Trades, Ints | None]]:
        """Each symbol's trades by the file's own clock, and their times in UTC if that differs."""
        price, size = (_numbers(chunk[dump.found[n]], dump, rows) for n in ("price", "size"))
        whole = ~np.isnan(price + size)
        cells = stamps.stamp_cells(chunk, dump.found)
        written = stamps.trade_times(cells, self.dayfirst, rows)
        for column, shown, noun in ((written, cells, "time"), (symbols, symbols, "symbol")):
            if column.has_nulls():
                empty = column.is_null() & pl.Series(whole)
                rows.refuse_cells(empty, shown, f"is no {noun}. Fill it in.")
        local = self.timezone if written.dtype != TIME else None
        in_utc = _micros(stamps.from_zone(written, local, cells, rows) if local else written)

        trades = np.zeros(chunk.height, TRADE)
        trades["time"] = _micros(written) if local else in_utc
        trades["price"], trades["size"] = price, np.abs(size)
        if "id" in dump.found:
            trades["id"] = _whole_ids(chunk[dump.found["id"]])
        in_dates = self._in_dates(in_utc) | (in_utc == _UNKNOWN)
        assumed = whole & (written.dtype != TIME and not local)
        for flags, sentence in (
            (assumed, "Took the times of {} as UTC. Set `timezone` if they are not."),
            (~whole, "Dropped {} with no price or no size."),
            (size == 0, "Dropped {} of size 0: such rows only quote a price."),
            ((price == 0) & (size != 0), "Dropped {} with a price of zero."),
            (size < 0, "Took {} with a negative size as sales."),
        ):
            self.counts[sentence] += int(np.count_nonzero(flags & in_dates))
        kept = whole & (price != 0) & (size != 0) & in_dates
        _refuse_strays(trades["time"], kept, cells, rows)
        for symbol, own in _by_symbol(symbols, kept):
            yield symbol, trades[own], in_utc[own] if local else None

    def _in_dates(self, times: Ints) -> Flags:
        return (times >= self.since) & (times < self.until)


def _numbers(cells: pl.Series, dump: Dump, rows: Origin) -> Floats:
    if cells.dtype == pl.Float64 and not (np.abs(numbers := cells.to_numpy()) > ENDLESS).any():
        return numbers
    return read_numbers(cells, rows, dump.decimal).to_numpy()


def _whole_ids(cells: pl.Series) -> pl.Series:
    """0 for any other kind of id."""
    cells = cells if cells.dtype.is_numeric() else cells.cast(pl.String)
    return cells.cast(pl.Int64, strict=False).fill_null(0)


def _micros(times: pl.Series) -> Ints:
    return times.to_numpy().view(np.int64)


def _at(trades: Trades, times: Ints) -> Trades:
    moved = trades.copy()
    moved["time"] = times
    return moved


def _by_symbol(symbols: pl.Series, kept: Flags) -> Iterator[tuple[str, Ints | slice]]:
    """Each symbol that has rows among those kept, and which they are."""
    if kept.all() and len(distinct(symbols)) == 1:
        yield symbols[0], slice(None)
        return
    rows = symbols.to_frame("symbol").with_row_index().filter(kept).group_by("symbol").agg("index")
    for symbol, own in zip(rows["symbol"], rows["index"], strict=True):
        yield symbol, own.to_numpy()


def _refuse_strays(times: Ints, kept: Flags, cells: pl.Series, rows: Origin) -> None:
    values = times[kept]
    if len(values) and np.ptp(values) > LONGEST_GAP:
        values = np.sort(values)
        gaps = np.diff(values)
        if gaps[widest := gaps.argmax()] > LONGEST_GAP:
            stray = values[widest if widest < len(values) // 2 else widest + 1]
            rows.refuse_cells(pl.Series((times == stray) & kept), cells, STRAY)
