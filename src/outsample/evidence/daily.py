"""The daily series that significance is judged on."""

from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import change, symbol_edges

BATCH = 200_000  # rows


def daily_returns(
    bars: pl.DataFrame, equity: pl.DataFrame, exposure: Floats, cash: float
) -> pl.DataFrame:
    """`day, net, timing`: the return after costs, and that less what mean exposure explains."""
    day = pl.col("time").dt.date().alias("day")
    closing, close = pl.col("equity"), pl.col("close")
    before = closing.shift(fill_value=cash)
    net = (
        equity.group_by(day, maintain_order=True)
        .agg(closing.last())
        .select("day", net=pl.when(before > 0).then(closing / before - 1).otherwise(0.0))
    )
    market_return = change(close.shift().fill_null(pl.col("first_close")), close)
    mean_exposure = pl.col("exposure").sum() / pl.col("rows").sum()
    edges = symbol_edges(bars)
    # A few symbols at a time, since grouping takes several times the memory of its rows.
    cuts = np.unique(edges[edges.searchsorted([*range(0, bars.height, BATCH), bars.height])])
    passive = (
        pl.concat(
            bars[first:stop]
            .select(
                day,
                close,
                symbol=pl.col("symbol").rle_id(),
                exposure=exposure[first:stop],
            )
            .group_by("symbol", "day", maintain_order=True)
            .agg(close.last(), pl.col("exposure").sum(), first_close=close.first(), rows=pl.len())
            .select("day", passive=(market_return * mean_exposure).over("symbol"))
            for first, stop in pairwise(cuts)
        )
        .group_by("day")
        .agg(pl.col("passive").sum())
    )
    joined = net.join(passive, on="day", how="left", maintain_order="left")
    return joined.select("day", "net", timing=pl.col("net") - pl.col("passive").fill_null(0))


def effective_bets(bars: pl.DataFrame, exposure: Floats) -> float:
    """T·mean(Δw²)/(4·var w) for exposure w: the number of flips, for one who is always in.

    Symbols are averaged, not added, since they may all be the same bet.
    """
    edges: Ints = symbol_edges(bars)
    paths = np.split(exposure, edges[1:-1])
    # A symbol's first bar comes before any order: leaving it is no bet.
    paths = [path[1:] for path in paths if len(path) > 2]
    variance = sum(float(path.var()) for path in paths)
    if variance <= 1e-12 * sum(float(np.mean(path**2)) for path in paths):
        return 0.0
    return sum(float(np.sum(np.diff(path) ** 2)) for path in paths) / (4 * variance)
