"""One file's rows become checked trades in the spool, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from outsample.core.bars import TIME
from outsample.core.durations import YEAR
from outsample.data.archives import ahead
from outsample.data.numbers import read_numbers
from outsample.data.origin import Origin
from outsample.data.ticks import stamps
from outsample.data.ticks.dumps import Dump, distinct
from outsample.data.ticks.spool import Spool, packed

LONGEST_GAP = 10 * YEAR
STRAY = "is over 10 years from the other trades. Remove the row, or set `start` and `end`."


@dataclass
class Parser:
    """Fills a spool, and remembers what it met on the way."""

    spool: Spool
    wanted: tuple[str, ...]
    timezone: str | None
    dayfirst: bool | None
    since: int | None
    until: int | None
    present: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    """Rows, by the sentence that says what was done with them."""

    def add(self, dump: Dump) -> None:
        repeated_hours = []
        for chunk, symbols, rows in self._wanted_rows(dump):
            for symbol, trades in _by_symbol(self._trades(chunk, symbols, dump, rows)):
                run, written = self.spool.run(symbol, dump.origin), packed(trades, "written")
                run.follow(written)
                if self.timezone and not trades["time"].equals(trades["written"]):
                    repeated_hours.append(trades.filter(pl.col("time").is_null()))
                    written = packed(trades.drop_nulls("time"))
                self.spool.add(run, written)
        if self.timezone and repeated_hours:  # Only the whole file shows which way it runs.
            for symbol, trades in _by_symbol(pl.concat(repeated_hours)):
                run = self.spool.run(symbol, dump.origin)
                time = stamps.from_repeated_hour(self.timezone, newest_first=run.rises < 0)
                self.spool.add(run, packed(trades.with_columns(time=time).filter(self._in_dates)))

    def _wanted_rows(self, dump: Dump) -> Iterator[tuple[pl.DataFrame, pl.Series, Origin]]:
        """Chunks of the wanted symbols alone, each with its column of symbols."""
        for chunk, rows in ahead(dump.chunks()):
            symbols = dump.symbols(chunk)
            present = distinct(symbols)
            self.present.update(filter(None, present))
            if self.wanted and not set(present) <= set(self.wanted):
                kept = symbols.is_in(self.wanted)
                chunk, symbols, rows = chunk.filter(kept), symbols.filter(kept), rows.only(kept)
            if chunk.height:
                yield chunk, symbols, rows

    def _trades(
        self, chunk: pl.DataFrame, symbols: pl.Series, dump: Dump, rows: Origin
    ) -> pl.DataFrame:
        """`written` is the file's own clock. `time` is UTC, or null in a repeated hour."""
        found = dump.found
        price, size = (read_numbers(chunk[found[n]], rows, dump.decimal) for n in ("price", "size"))
        whole = price.is_not_null() & size.is_not_null()
        cells = stamps.stamp_cells(chunk, found)
        written = times = stamps.trade_times(cells, self.dayfirst, rows)
        rows.refuse_cells(written.is_null() & whole, cells, "is no time. Fill it in.")
        rows.refuse_cells(symbols.is_null() & whole, symbols, "is no symbol. Fill it in.")
        if written.dtype != TIME and self.timezone:
            times = stamps.from_zone(written, self.timezone, cells, rows)
        elif written.dtype != TIME:
            self._count(whole, "Took the times of {} as UTC. Set `timezone` if they are not.")

        ids = chunk[found["id"]].cast(pl.Int64, strict=False) if "id" in found else pl.lit(0)
        trades = chunk.select(
            symbol=symbols,
            time=times.dt.epoch("us"),
            written=written.dt.epoch("us"),
            price=price,
            size=size.abs(),
            id=ids.fill_null(0),
        )
        self._count(~whole, "Dropped {} with no price or no size.")
        self._count(size == 0, "Dropped {} of size 0, which only quote a price.")
        self._count((price == 0) & (size != 0), "Dropped {} with a price of zero.")
        self._count(size < 0, "Took {} with a negative size as sales.")
        kept = (price != 0) & (size != 0) & trades.with_columns(kept=self._in_dates)["kept"]
        _refuse_strays(trades["written"], kept, cells, rows)
        return trades.filter(kept)

    @property
    def _in_dates(self) -> pl.Expr:
        time, inside = pl.col("time"), pl.lit(True)
        if self.since is not None:
            inside &= time >= self.since
        if self.until is not None:
            inside &= time < self.until
        return inside.fill_null(True)

    def _count(self, rows: pl.Series, sentence: str) -> None:
        self.counts[sentence] += int(rows.sum())


def _by_symbol(trades: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    parts = [trades] if len(distinct(trades["symbol"])) == 1 else trades.partition_by("symbol")
    return [(part["symbol"][0], part) for part in parts if part.height]


def _refuse_strays(times: pl.Series, kept: pl.Series, cells: pl.Series, rows: Origin) -> None:
    values = times.filter(kept).to_numpy()
    if len(values) and np.ptp(values) > LONGEST_GAP:
        values = np.sort(values)
        gaps = np.diff(values)
        if gaps[widest := gaps.argmax()] > LONGEST_GAP:
            stray = values[widest if widest < len(values) // 2 else widest + 1]
            rows.refuse_cells((times == stray) & kept, cells, STRAY)
