"""Labels from the return over a fixed number of bars."""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import PositiveInt

from outsample.core.bars import OPENING_FILL, change
from outsample.labels.base import SymbolLabel, last_rows_held


class _Forward(SymbolLabel):
    kind: str
    horizon: PositiveInt = 5
    """The return ends at the close this many bars on."""
    start: Literal["next_open", "close"] = "next_open"
    """Where it starts. The next open is the first price that an order can get."""

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        if self.start == "next_open":
            first = OPENING_FILL.shift(-1)
            last = last_rows_held(bars, self.horizon)
        else:
            first = pl.col("close")
            last = np.arange(bars.height) + min(self.horizon, bars.height)
        rows = pl.Series(last).set(pl.Series(last >= bars.height), None)
        move = change(first, pl.col("close").gather(rows))
        return bars.select(label=self._of_move(move), known_at=pl.col("end").gather(rows))

    def _of_move(self, move: pl.Expr) -> pl.Expr:
        return move


class ForwardReturn(_Forward):
    """The return over the next bars."""

    kind: Literal["forward_return"] = "forward_return"


class Direction(_Forward):
    """1 if the return over the next bars is above zero, else 0."""

    kind: Literal["direction"] = "direction"

    @property
    def classes(self) -> tuple[int, ...]:
        return 0, 1

    def _of_move(self, move: pl.Expr) -> pl.Expr:
        return (move > 0).cast(pl.Float64)
