"""The outside series that the study's data joins."""

from collections.abc import Iterable, Iterator
from typing import Literal

import polars as pl
from pydantic import PositiveInt

from outsample.core.bars import change
from outsample.core.errors import InputError
from outsample.data.outside import column_name
from outsample.features.base import SymbolFeature
from outsample.features.candle import SHAPES


class Outside(SymbolFeature):
    """Every series of `data.series` that was kept, as last published."""

    kind: Literal["outside"] = "outside"
    form: Literal["return", "difference", "level", "range", "open_to_close"] = "return"
    """Levels drift out of the range that a model was trained on, so changes are the default.

    `range` and `open_to_close` are given for each series whose `columns` have both prices.
    """
    lag: PositiveInt = 1
    """The number of bars over which a return or difference is taken."""

    def check_joined(self, columns: Iterable[Iterable[str]]) -> None:
        """`columns` are those that each series joins."""
        needed = SHAPES.get(self.form, ())
        if not any(set(needed) <= set(own) for own in columns):
            wanted = f" with `columns: [{', '.join(needed)}]`" if needed else ""
            raise InputError(f"feature 'outside' needs at least one entry in data.series{wanted}.")

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        if self.form in SHAPES:
            return bars.select(self._shapes(bars.columns))
        series = [pl.col(name) for name in bars.columns if name.startswith("outside_")]
        if self.form == "level":
            return bars.select(series)
        return bars.select(
            (
                change(now.shift(self.lag), now) if self.form == "return" else now.diff(self.lag)
            ).alias(f"{now.meta.output_name()}_{self.form}_{self.lag}")
            for now in series
        )

    def _shapes(self, columns: list[str]) -> Iterator[pl.Expr]:
        start, stop = SHAPES[self.form]
        for first in columns:
            name = first.removeprefix("outside_").removesuffix(f"_{start}")
            if first == column_name(name, start) and (last := column_name(name, stop)) in columns:
                yield change(pl.col(first), pl.col(last)).alias(column_name(name, self.form))
