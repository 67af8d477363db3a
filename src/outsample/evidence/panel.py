"""Scores of forecasts for several symbols: along each symbol, over all, and across them."""

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import as_times, each_symbol, floats


def per_symbol(bars: pl.DataFrame, expression: pl.Expr) -> Floats:
    """What `over("symbol")` gives, in a fraction of its memory."""
    return np.concatenate([floats(own.select(expression).to_series()) for own in each_symbol(bars)])


def weighted_correlation(label: Floats, forecast: Floats, weight: Floats) -> float | None:
    """Pearson's over all rows, with weighted means. None where either side is constant."""
    counted = weight > 0
    if not counted.any() or any(np.ptp(side[counted]) == 0 for side in (label, forecast)):
        return None
    one, other = (side - side @ weight / weight.sum() for side in (label, forecast))

    def moment(a: Floats, b: Floats) -> float:
        return float(np.einsum("i,i,i", weight, a, b))

    return float(moment(one, other) / np.sqrt(moment(one, one) * moment(other, other)))


def information_coefficients(time: Ints, label: Floats, forecast: Floats) -> pl.DataFrame:
    """`time, ic, rank_ic`: Pearson's and Spearman's correlation across the symbols at each time.

    Times with under three symbols, or with all their forecasts or labels equal, are left out.
    """
    from outsample.evidence.loops import across_symbols

    times, plain, ranked = across_symbols(np.argsort(time, kind="stable"), time, label, forecast)
    return pl.DataFrame({"time": as_times("time", times), "ic": plain, "rank_ic": ranked})


def correlation_matrix(returns: Floats) -> Floats:
    """Between the columns, each pair over the rows where neither is NaN."""
    known, values = (~np.isnan(returns)).astype(np.float64), np.nan_to_num(returns)
    count, total = known.T @ known, values.T @ known
    with np.errstate(all="ignore"):  # A pair with nothing in common is NaN.
        spread = (values**2).T @ known - total**2 / count
        together = values.T @ values - total * total.T / count
        return np.where(count > 2, together / np.sqrt(spread * spread.T), np.nan).clip(-1, 1)
