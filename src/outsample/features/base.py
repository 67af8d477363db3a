"""What all features share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.bars import describe_row, each_symbol
from outsample.core.errors import InputError
from outsample.core.step import Step
from outsample.data import as_bars
from outsample.features.shared import Shared

MOST_FEATURES = 1000  # in one list
LARGEST = float(np.finfo(np.float32).max)  # Models would take more as infinity.


class BaseFeature(Step):
    @property
    def fewest_columns(self) -> int:
        """As far as its options tell. The data or a function may make it more."""
        return 1

    def compute(self, bars: Any) -> pl.DataFrame:
        """One row for each bar, by symbol and then time. Warm-up rows are null."""
        return self._of_bars(as_bars(bars)).cast(pl.Float64).fill_nan(None)

    def held(self, bars: pl.DataFrame) -> pl.DataFrame | Shared:
        """As a study holds it: float32, and only once if all symbols share it."""
        return compute_features([self], bars)

    @abstractmethod
    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame: ...


class SymbolFeature(BaseFeature):
    """A feature that sees one symbol at a time, and so cannot mix two up."""

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        if bars["symbol"].first() == bars["symbol"].last():  # Splitting costs more than most.
            return self._of_symbol(bars)
        return pl.concat(map(self._of_symbol, each_symbol(bars)))

    @abstractmethod
    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame: ...


def over_gaps(function: Callable[..., Any], inputs: Sequence[Floats]) -> Floats:
    """A row for each output of `function`, which sees only the bars where no input is missing.

    One NaN would spoil a recursive indicator for ever.
    """
    present = np.logical_and.reduce([np.isfinite(values) for values in inputs])
    if present.all():
        outputs = np.atleast_2d(function(*inputs))
    else:
        found = np.atleast_2d(function(*(values[present] for values in inputs)))
        outputs = np.full((len(found), len(present)), np.nan)
        outputs[:, present] = found
    huge = (outputs > LARGEST) | (outputs < -LARGEST)
    return np.where(huge, np.nan, outputs) if huge.any() else outputs


def compute_features(features: Sequence[BaseFeature], bars: Any) -> pl.DataFrame:
    """All features side by side as float32, the type that models take."""
    bars = as_bars(bars)
    columns = [_as_float32(column, bars) for step in features for column in step._of_bars(bars)]
    return pl.DataFrame(dict(zip(distinct(c.name for c in columns), columns, strict=True)))


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with a number after each repeat."""
    taken: dict[str, None] = {}
    for stem in names:
        name, copies = stem, 1
        while name in taken:
            copies += 1
            name = f"{stem}_{copies}"
        taken[name] = None
    return tuple(taken)


def _as_float32(column: pl.Series, bars: pl.DataFrame) -> pl.Series:
    with np.errstate(over="ignore"):
        values = column.to_numpy().astype(np.float32, copy=False)
    if (infinite := np.isinf(values)).any():
        bar = describe_row(bars, infinite.argmax())
        raise InputError(
            f"Feature '{column.name}' is infinite for {bar}. "
            "Look for a division by zero, and leave the value empty where there is none."
        )
    return pl.Series(column.name, values, nan_to_null=True)
