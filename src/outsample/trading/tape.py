"""Bars as the engine reads them: plain arrays, and the order in which their rows happen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, DTypeLike, NDArray

from outsample.core.arrays import Floats, Ints, distinct
from outsample.core.bars import (
    PRICES,
    SESSION_CLOSE,
    TIME,
    describe_row,
    each_symbol,
    floats,
    symbol_edges,
    ticks,
)
from outsample.core.errors import InputError
from outsample.data import as_bars
from outsample.trading.clock import yearly_rate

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


def read_only(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """One array type whatever the source, since Numba compiles afresh for each type."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True)
class Tape:
    """A *step* is all the bars that share an `end`, and a *period* all that share a `time`.

    The arrays may hold earlier rows that are not traded, so that leaving those out copies nothing.
    Orders and results have only the traded rows.
    """

    bars: pl.DataFrame
    symbols: pl.Series
    firsts: Ints
    """Each symbol's first traded row."""
    stops: Ints
    """The row after each symbol's last."""
    time: Ints
    end: Ints
    prices: Prices
    session_close: Ints | None
    """When each row's session closes, if the bars say."""

    @classmethod
    def of(cls, bars: Any) -> Self:
        """Refuse bars that are out of order or incomplete. A tape is taken as it is."""
        if isinstance(bars, cls):
            return bars
        bars = row_for_row(bars)
        if bars.is_empty():
            raise InputError("backtest: there are no bars. Give at least one.")
        edges, timed = symbol_edges(bars), bars.schema.get(SESSION_CLOSE) == TIME
        tape = cls(
            bars,
            bars["symbol"].gather(edges[:-1]),
            edges[:-1],
            edges[1:],
            read_only(ticks(bars["time"]), np.int64),
            read_only(ticks(bars["end"]), np.int64),
            Prices(*(read_only(floats(bars[name]), np.float64) for name in PRICES)),
            read_only(ticks(bars[SESSION_CLOSE]), np.int64) if timed else None,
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

    def since(self, end: int) -> Self:
        """The tape of the bars that end then or later."""
        skipped = [np.searchsorted(self.end[rows], end) for rows in self.each_symbol()]
        firsts = self.firsts + skipped
        left = firsts < self.stops
        each = zip(each_symbol(self.bars), skipped, strict=True)
        return replace(
            self,
            bars=pl.concat(own[int(count) :] for own, count in each),
            symbols=self.symbols.filter(left),
            firsts=firsts[left],
            stops=self.stops[left],
        )

    def __len__(self) -> int:
        return self.bars.height

    @property
    def is_single(self) -> bool:
        """With one symbol, rows and periods are the same, and nothing needs sorting."""
        return len(self.symbols) == 1

    def each_symbol(self) -> list[slice]:
        """The traded rows of each symbol."""
        return list(map(slice, self.firsts, self.stops))

    def traded(self, values: NDArray[Any]) -> NDArray[Any]:
        """From one value a row, those of the traded rows."""
        each = [values[rows] for rows in self.each_symbol()]
        return each[0] if self.is_single else np.concatenate(each)

    @cached_property
    def edges(self) -> Ints:
        """Where each symbol's orders and results start, and the last's end."""
        return np.concatenate([[0], np.cumsum(self.stops - self.firsts)])

    @cached_property
    def symbol(self) -> Ints:
        """Each row's index into `symbols`."""
        return np.repeat(np.arange(len(self.symbols), dtype=np.uint32), np.diff([0, *self.stops]))

    @cached_property
    def sequence(self) -> Ints:
        """The traded rows in the order in which they end."""
        rows = self.traded(np.arange(len(self.end), dtype=np.uint32))
        return rows if self.is_single else rows[np.argsort(self.traded(self.end), kind="stable")]

    @cached_property
    def period_times(self) -> Ints:
        """The distinct bar times, sorted."""
        times = self.traded(self.time)
        return times if self.is_single else read_only(distinct(times), np.int64)

    @cached_property
    def periods_per_year(self) -> float:
        return yearly_rate(self.period_times, int(self.end[self.sequence[-1]]))

    def periods(self, rows: slice) -> Ints | slice:
        """Where some of one symbol's rows are in `period_times`."""
        times = self.time[rows]
        first, last = np.searchsorted(self.period_times, times[[0, -1]])
        unbroken = last - first + 1 == len(times)
        return slice(first, last + 1) if unbroken else np.searchsorted(self.period_times, times)

    def at_period_ends(self, values: Floats) -> Floats:
        """From one value a step, those of the steps that complete each period."""
        return values if self.is_single and len(values) == len(self) else values[self._closing]

    @cached_property
    def _closing(self) -> Ints:
        latest = np.full(len(self.period_times), self.end.min())
        for rows in self.each_symbol():
            periods = self.periods(rows)
            latest[periods] = np.maximum(latest[periods], self.end[rows])
        return np.searchsorted(distinct(self.traded(self.end)), np.maximum.accumulate(latest))
