"""Differencing the features that wander."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from statistics import median_low
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.arrays import Floats, Ints
from outsample.core.samples import Samples
from outsample.transforms.base import Change, TrailingTransform, training_values

FEWEST_VALUES, MOST_VALUES = 20, 5000
MOST_LAGS, MOST_SYMBOLS = 12, 9


class Differenced(Change):
    kind: Literal["difference"] = "difference"
    p_values: dict[str, float | None]
    """Of every feature that was looked at. None where there was nothing to test."""

    @property
    def history(self) -> int:
        return 2 if self.names else 1

    def tables(self) -> dict[str, pl.DataFrame]:
        rows = [(name, p_value, name in self.names) for name, p_value in self.p_values.items()]
        schema = {"feature": str, "p_value": float, "differenced": bool}
        return {"differenced": pl.DataFrame(rows, schema, orient="row")}

    def _changed(self, table: Floats, names: Sequence[str], firsts: Ints) -> Floats:
        changes = np.diff(table, axis=0, prepend=table[:1])
        changes[firsts] = np.nan
        return changes


class Difference(TrailingTransform):
    """A feature that may have a unit root, by an ADF test, becomes its change over one bar."""

    kind: Literal["difference"] = "difference"
    level: float = Field(0.05, gt=0, lt=1)
    """A feature is differenced if the test's p-value is above this."""

    def fit(self, train: Samples) -> Differenced:
        symbols, shared = _longest_symbols(train), train.all_names[train.all_features.shape[1] :]
        p_values = {
            name: _vote([train] if name in shared else symbols, name)
            for name in self._chosen(train)
        }
        wandering = (name for name, p in p_values.items() if p is not None and p > self.level)
        return Differenced(names=tuple(wandering), p_values=p_values)


def _longest_symbols(train: Samples) -> list[Samples]:
    symbols = np.split(train.rows, np.flatnonzero(np.diff(train.starts())) + 1)
    return [train.at(rows) for rows in sorted(symbols, key=len, reverse=True)[:MOST_SYMBOLS]]


def _vote(symbols: Sequence[Samples], name: str) -> float | None:
    """The lower median is above a level just when most symbols' p-values are."""
    found = [p for own in symbols if (p := _p_value(training_values(own, name))) is not None]
    return median_low(found) if found else None


def _p_value(values: Floats) -> float | None:
    from arch.unitroot import ADF
    from arch.utility.exceptions import InfeasibleTestException

    # The test's power comes from the span, so a long series is thinned rather than cut short.
    values = values[:: len(values) // (MOST_VALUES + 1) + 1].astype(np.float64)
    if len(values) < FEWEST_VALUES or not np.ptp(values):
        return None
    values = (values - values.mean()) / values.std()
    # The lags of a cycle or a rare flag can be collinear. Then none are used.
    for lags in (None, 0):
        with suppress(InfeasibleTestException, np.linalg.LinAlgError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            test = ADF(values, lags, max_lags=min(MOST_LAGS, len(values) // 10))
            if np.isfinite(test.pvalue):
                return float(test.pvalue)
    return None
