"""Bars as the engine reads them: plain arrays, and the order in which their rows happen."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self, SupportsInt

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, DTypeLike, NDArray

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import PRICES, TIME, floats, symbol_edges, ticks
from outsample.core.errors import InputError
from outsample.data import as_bars

_LAYOUT = {"symbol": pl.String, "time": TIME, "end": TIME, **dict.fromkeys(PRICES, pl.Float64)}
_ROW = "row_given"


class Prices(NamedTuple):
    """One value a bar."""

    open: Floats
    high: Floats
    low: Floats
    close: Floats


def row_for_row(frame: Any) -> pl.DataFrame:
    """A Polars or pandas frame as bars, whose rows still line up with the caller's arrays."""
    if isinstance(frame, pl.DataFrame):
        if _LAYOUT.items() <= frame.schema.items():
            return frame
        numbered = frame.with_row_index(_ROW)
    else:
        numbered = frame.assign(**{_ROW: np.arange(len(frame))})
    bars = as_bars(numbered)
    if not np.array_equal(bars[_ROW], np.arange(len(frame))):
        raise InputError(
            "The frame has rows that are out of order, repeated or without a trade, so positions "
            "would not line up with its bars. Pass it through `read_bars` and work from the result."
        )
    return bars


def describe_row(bars: pl.DataFrame, row: SupportsInt) -> str:
    """Where a bar is, for a message."""
    return f"{bars['symbol'][int(row)]} at {bars['time'][int(row)]}"


def read_only(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """One array type whatever the source, since Numba compiles afresh for each type."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def distinct(times: Ints) -> Ints:
    """The different times, in order. Each symbol's are sorted, which a stable sort makes use of."""
    ordered = np.sort(times, kind="stable")
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]


@dataclass(frozen=True)
class Tape:
    """A *step* is all the bars that share an `end`, and a *period* all that share a `time`."""

    bars: pl.DataFrame
    symbols: pl.Series
    edges: Ints
    time: Ints
    end: Ints
    prices: Prices

    @classmethod
    def of(cls, bars: Any) -> Self:
        """Refuse bars that are out of order or incomplete. A tape is taken as it is."""
        if isinstance(bars, cls):
            return bars
        bars = row_for_row(bars)
        if bars.is_empty():
            raise InputError("backtest: there are no bars. Give at least one.")
        edges = symbol_edges(bars)
        tape = cls(
            bars,
            bars["symbol"].gather(edges[:-1]),
            edges,
            read_only(ticks(bars["time"]), np.int64),
            read_only(ticks(bars["end"]), np.int64),
            Prices(*(read_only(floats(bars[name]), np.float64) for name in PRICES)),
        )
        steps_back = np.flatnonzero(tape.time[1:] <= tape.time[:-1]) + 1
        if tape.symbols.is_duplicated().any() or not np.isin(steps_back, edges).all():
            raise InputError(
                "backtest: the bars are out of order, or repeat a time. "
                "Sort them by symbol and then time, with one row for each."
            )
        for name, values in zip(PRICES, tape.prices, strict=True):
            if not (finite := np.isfinite(values)).all():
                raise InputError(
                    f"backtest: there is no {name} for {describe_row(bars, finite.argmin())}. "
                    "Drop that bar, or give it a price."
                )
        return tape

    @property
    def is_single(self) -> bool:
        """With one symbol, rows, steps and periods are the same, and nothing needs sorting."""
        return len(self.symbols) == 1

    @cached_property
    def symbol(self) -> Ints:
        """Each row's index into `symbols`."""
        return np.repeat(np.arange(len(self.symbols), dtype=np.int32), np.diff(self.edges))

    @cached_property
    def sequence(self) -> Ints:
        """The rows in the order in which they end."""
        if self.is_single:
            return np.arange(len(self.end), dtype=np.uint32)
        return np.argsort(self.end, kind="stable").astype(np.uint32)

    @cached_property
    def period_times(self) -> Ints:
        """The distinct bar times, sorted."""
        if self.is_single:
            return self.time
        return read_only(distinct(self.time), np.int64)

    def periods(self, rows: slice) -> Ints | slice:
        """Where some of one symbol's rows are in `period_times`."""
        return rows if self.is_single else np.searchsorted(self.period_times, self.time[rows])

    def at_period_ends(self, values: Floats) -> Floats:
        """From one value a row, those of the rows that complete each period."""
        return values if self.is_single else values[self._closing_rows]

    @cached_property
    def _closing_rows(self) -> Ints:
        latest = np.full(len(self.period_times), self.end.min())
        for rows in self.each_symbol():
            periods = self.periods(rows)
            latest[periods] = np.maximum(latest[periods], self.end[rows])
        places = np.searchsorted(self.end, np.maximum.accumulate(latest), sorter=self.sequence)
        return self.sequence[places]

    def each_symbol(self) -> list[slice]:
        """The rows of each symbol."""
        return [slice(first, stop) for first, stop in pairwise(self.edges)]
