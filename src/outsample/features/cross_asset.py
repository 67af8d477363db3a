"""Each symbol's recent move, beside the basket's."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.arrays import Floats
from outsample.core.bars import floats
from outsample.core.clock import Clock
from outsample.core.errors import InputError
from outsample.features.base import BaseFeature
from outsample.features.rolling import LONGEST
from outsample.features.shared import Shared

MEASURES = ("log_to_mean", "log_return")
MOST_COLUMNS, MOST_BYTES = 1000, 4_000_000_000  # of the wide form


class CrossAsset(BaseFeature):
    """For each lag, the log of the close over its mean and the log return; the plain mean of each
    across symbols (`basket_`); and the difference between the two (`excess_`)."""

    kind: Literal["cross_asset"] = "cross_asset"
    lags: tuple[Annotated[int, Field(gt=0, le=LONGEST)], ...] = Field((60, 300, 900), min_length=1)
    """Periods of the basket's clock, which has one wherever any symbol has a bar."""
    carry: int = Field(100, ge=0, le=LONGEST)
    """The most periods for which a close stands in for missing ones."""
    form: Literal["wide", "own"] = "wide"
    """Each row has every symbol's values, or only its own symbol's and the basket's."""

    @property
    def fewest_columns(self) -> int:
        return 3 * len(self._measures)

    def held(self, bars: pl.DataFrame) -> pl.DataFrame | Shared:
        return self.wide(bars) if self.form == "wide" else super().held(bars)

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        if self.form == "own":
            return pl.DataFrame(self._own(bars))
        shared = self.wide(bars)
        return shared.at(shared.clock.places)

    @property
    def _measures(self) -> list[tuple[int, str]]:
        return [*product(dict.fromkeys(self.lags), MEASURES)]

    def _own(self, bars: pl.DataFrame) -> Iterator[pl.Series]:
        clock = Clock.of(bars)
        for lag, measure in self._measures:
            own, mean = np.empty(bars.height, np.float32), _Mean(len(clock))
            for rows in clock.symbols():
                values = _measured(self._closes(bars, clock, rows), measure, lag)
                own[rows] = values[clock.places[rows]]
                mean.add(values)
            basket = mean.value()[clock.places]
            for prefix, column in {"": own, "basket_": basket, "excess_": own - basket}.items():
                yield pl.Series(f"{prefix}{measure}_{lag}", column, nan_to_null=True)

    def wide(self, bars: pl.DataFrame) -> Shared:
        """Every symbol's values, with one row for each moment."""
        clock = Clock.of(bars)
        symbols = bars["symbol"].gather(clock.edges[:-1]).to_list()
        count, names = len(symbols), list[str]()
        width = len(self._measures) * (2 * count + 1)
        _refuse_too_wide(count, width, len(clock))
        table, ready = np.empty((len(clock), width), np.float32), np.zeros(count, np.int64)
        # One measure's columns are made apart, since writing a single one into the table is slow.
        block = np.empty((2 * count + 1, len(clock)), np.float32)
        for lag, measure in self._measures:
            mean, stem = _Mean(len(clock)), f"{measure}_{lag}"
            for symbol, rows in enumerate(clock.symbols()):
                block[symbol] = values = _measured(self._closes(bars, clock, rows), measure, lag)
                mean.add(values)
                ready[symbol] = max(ready[symbol], np.append(np.isnan(values), False).argmin())
            block[count] = mean.value()
            np.subtract(block[:count], block[count], out=block[count + 1 :])
            table[:, len(names) : len(names) + len(block)] = block.T
            own = [f"{stem}_{symbol}" for symbol in symbols]
            names += [*own, f"basket_{stem}", *(f"excess_{name}" for name in own)]
        return Shared(tuple(names), table, clock, ready)

    def _closes(self, bars: pl.DataFrame, clock: Clock, rows: slice) -> pl.Series:
        """One symbol's on the clock. A price of zero or less has no log, and counts as missing."""
        spread = clock.spread(bars["close"], rows)
        spread[spread <= 0] = np.nan
        closes = pl.Series(spread, nan_to_null=True)
        return closes.forward_fill(self.carry) if self.carry else closes


def _measured(closes: pl.Series, measure: str, lag: int) -> Floats:
    before = closes.shift(lag) if measure == "log_return" else closes.rolling_mean(lag)
    return np.log(floats(closes / before))


class _Mean:
    """At each moment, of the symbols that have a value. Those yet to list leave no trace."""

    def __init__(self, moments: int) -> None:
        self._total, self._count = np.zeros(moments), np.zeros(moments, np.int32)

    def add(self, values: Floats) -> None:
        present = ~np.isnan(values)
        np.add(self._total, values, out=self._total, where=present)
        self._count += present

    def value(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return (self._total / self._count).astype(np.float32)


def _refuse_too_wide(symbols: int, columns: int, moments: int) -> None:
    if columns > MOST_COLUMNS or 4 * columns * moments > MOST_BYTES:
        raise InputError(
            f"Feature 'cross_asset' would make {columns:,} columns of {moments:,} periods for "
            f"{symbols:,} symbols. Its wide form stops at {MOST_COLUMNS:,} columns or "
            f"{MOST_BYTES / 1e9:g} GB. Set form: own, or use fewer lags or symbols."
        )
