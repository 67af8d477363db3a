"""One clock for many symbols: every moment at which any of their bars ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Self

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import symbol_edges, ticks
from outsample.core.errors import InputError

# Work on a clock grows as symbols times moments. Past this many, it must be near the bars' count.
ANY_CELLS, MOST_CELLS_A_BAR = 50_000_000, 20


@dataclass(frozen=True)
class Clock:
    moments: Ints
    """The distinct ends, in order, as ticks."""
    places: Ints
    """Each bar's place among the moments."""
    edges: Ints

    @classmethod
    def of(cls, bars: pl.DataFrame) -> Self:
        moments, edges = ticks(bars["end"].unique().sort()), symbol_edges(bars)
        symbols = len(edges) - 1
        if symbols * len(moments) > max(ANY_CELLS, MOST_CELLS_A_BAR * bars.height):
            raise InputError(
                f"The {symbols:,} symbols share no clock: their {bars.height:,} bars end at "
                f"{len(moments):,} different times. Set data.every, so that they end together."
            )
        clock = cls(moments, np.empty(bars.height, np.int32), edges)
        for rows in clock.symbols():
            clock.places[rows] = np.searchsorted(moments, ticks(bars["end"][rows]))
        return clock

    def __len__(self) -> int:
        return len(self.moments)

    def symbols(self) -> Iterator[slice]:
        """Each symbol's rows of the bars."""
        return starmap(slice, pairwise(self.edges.tolist()))

    def spread(self, column: pl.Series, rows: slice) -> Floats:
        """One symbol's values at every moment, with NaN where it has no bar."""
        values = np.full(len(self), np.nan)
        values[self.places[rows]] = column[rows].to_numpy()
        return values
