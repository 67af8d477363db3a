"""A supplied forecast, checked and in the units that rules take."""

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.bars import describe_row, floats
from outsample.core.errors import InputError
from outsample.core.prices import as_change
from outsample.features import Columns
from outsample.labels import Price
from outsample.models import Given
from outsample.study.problem import Problem


def given_values(model: Given, problem: Problem) -> Floats:
    """One for each bar, and NaN where there is none."""
    samples, bars, kind = problem.samples, problem.bars, problem.plan.forecast_kind
    if model.column in samples.names:
        feature = samples.feature(model.column)
        bars = bars.with_columns(pl.Series(model.column, feature))
    values = floats(Columns(names=(model.column,), delay=model.delay).compute(bars).to_series())
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        raise InputError(f"Column '{model.column}' has no values to use as the forecast.")
    low, high = {"position": (-1, 1), "probability": (0, 1)}.get(kind, (-np.inf, np.inf))
    if len(outside := np.flatnonzero((values < low) | (values > high) | np.isinf(values))):
        limits = "finite" if kind == "value" else f"from {low} to {high}"
        raise InputError(
            f"Column '{model.column}' is {values[outside[0]]:g} for "
            f"{describe_row(bars, outside[0])}, but a {kind} must be {limits}. "
            "Rescale it, or choose another rule or label."
        )
    if kind == "value" and isinstance(problem.plan.label, Price):
        values = _as_changes(model.column, values, floats(bars["close"]))
    elif kind == "value" and (usual := np.median(np.abs(values[rows]))) > 1:
        raise InputError(
            f"Column '{model.column}' is usually about {usual:g}, which is no return. "
            "Give the forecast as a fraction (0.01 is 1%), not as a price or a percentage."
        )
    return values


def _as_changes(column: str, prices: Floats, close: Floats) -> Floats:
    changes = as_change(prices, close)
    if np.nanmedian(np.abs(changes)) > 0.5:
        raise InputError(
            f"Column '{column}' is usually far from the close, so it is no forecast of the price. "
            "Give it in the price's units, or choose the label 'forward_return'."
        )
    return changes
