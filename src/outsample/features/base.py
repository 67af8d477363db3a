"""What all features share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import polars as pl

from outsample.core.bars import each_symbol
from outsample.core.errors import InputError, suggest
from outsample.core.step import Step
from outsample.data import as_bars


class BaseFeature(Step):
    def compute(self, bars: Any) -> pl.DataFrame:
        """One row for each bar, by symbol and then time. Warm-up rows are null."""
        return self._of_bars(as_bars(bars)).cast(pl.Float64).fill_nan(None)

    @abstractmethod
    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame: ...


class SymbolFeature(BaseFeature):
    """A feature that sees one symbol at a time, and so cannot mix two up."""

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(map(self._of_symbol, each_symbol(bars)))

    @abstractmethod
    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame: ...


def numeric_column(bars: pl.DataFrame, name: str) -> pl.Series:
    """A column of the data as float64, found in any letter case."""
    matches = [column for column in bars.columns if column.lower() == name.lower()]
    if not matches:
        raise InputError(f"The data has no column '{name}'. {suggest(name, bars.columns)}")
    column = bars[name if name in matches else matches[0]]
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        text = column.cast(pl.String).drop_nulls()
        odd = text.filter(text.cast(pl.Float64, strict=False).is_null()).head(1).to_list()
        example = f", such as '{odd[0]}'" if odd else ""
        raise InputError(f"Column '{name}' holds values that are not numbers{example}. Mend them.")
    return column.cast(pl.Float64).alias(name)


def compute_features(features: Sequence[BaseFeature], bars: Any) -> pl.DataFrame:
    """All features side by side as float32, the type that models take."""
    bars = as_bars(bars)
    columns: dict[str, pl.Series] = {}
    for feature in features:
        for column in feature.compute(bars).cast(pl.Float32):
            _refuse_infinity(column, bars)
            name, copies = column.name, 1
            while name in columns:
                copies += 1
                name = f"{column.name}_{copies}"
            columns[name] = column
    return pl.DataFrame(columns)


def _refuse_infinity(column: pl.Series, bars: pl.DataFrame) -> None:
    if len(rows := column.is_infinite().arg_true()):
        symbol, time = bars.select("symbol", "time").row(rows[0])
        raise InputError(
            f"Feature '{column.name}' is infinite for {symbol} at {time:%Y-%m-%d %H:%M}. "
            "Look for a division by zero, and leave the value empty where there is none."
        )
