"""The daily series that significance is judged on."""

from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats, Ints
from outsample.core.bars import OPENING_FILL, change, symbol_edges

BATCH = 200_000  # rows


def daily_returns(
    bars: pl.DataFrame,
    equity: pl.DataFrame,
    exposure: Floats,
    cash: float,
    closed_out: Flags | None = None,
) -> pl.DataFrame:
    """`day, net, timing`: the return after costs, and that less what mean exposure explains.

    `closed_out` marks the bars past which nothing may be held. The market's return then leaves out
    the moves from those to the next open, or a market that rises by day would pass for skill.
    """
    day = pl.col("time").dt.date().alias("day")
    closing, close = pl.col("equity"), pl.col("close")
    before = closing.shift(fill_value=cash)
    net = (
        equity.group_by(day, maintain_order=True)
        .agg(closing.last())
        .select("day", net=pl.when(before > 0).then(closing / before - 1).otherwise(0.0))
    )
    market_return = change(close.shift().fill_null(pl.col("first_close")) + pl.col("gap"), close)
    mean_exposure = pl.col("exposure").sum() / pl.col("rows").sum()
    edges = symbol_edges(bars)
    gap = pl.lit(0.0)
    if closed_out is not None:
        bars, gap = _with_gaps(bars, closed_out), pl.col("gap").sum()
    # A few symbols at a time, since grouping takes several times the memory of its rows.
    cuts = np.unique(edges[edges.searchsorted([*range(0, bars.height, BATCH), bars.height])])
    passive = (
        pl.concat(
            bars[first:stop]
            .select(
                day,
                close,
                *([] if closed_out is None else ["gap"]),
                symbol=pl.col("symbol").rle_id(),
                exposure=exposure[first:stop],
            )
            .group_by("symbol", "day", maintain_order=True)
            .agg(
                close.last(),
                pl.col("exposure").sum(),
                first_close=close.first(),
                rows=pl.len(),
                gap=gap,
            )
            .select("day", passive=(market_return * mean_exposure).over("symbol"))
            for first, stop in pairwise(cuts)
        )
        .group_by("day")
        .agg(pl.col("passive").sum())
    )
    joined = net.join(passive, on="day", how="left", maintain_order="left")
    return joined.select("day", "net", timing=pl.col("net") - pl.col("passive").fill_null(0))


def _with_gaps(bars: pl.DataFrame, closed_out: Flags) -> pl.DataFrame:
    """Each bar's close as the backtest gets it, and the move before the bar that nobody holds."""
    close, symbol, out = pl.col("close"), pl.col("symbol"), pl.lit(pl.Series(closed_out))
    close = pl.when(out).then(close.clip("low", "high")).otherwise(close)
    reopens = out.shift() & (symbol == symbol.shift())
    gap = pl.when(reopens).then(OPENING_FILL - close.shift()).otherwise(0.0)
    return bars.select(symbol, "time", close=close, gap=gap)


def effective_bets(bars: pl.DataFrame, exposure: Floats) -> float:
    """T·mean(Δw²)/(4·var w) for exposure w: the number of flips, for one who is always in.

    Symbols are averaged, not added, since they may all be the same bet. The formula would give
    T/2 to one who steps out for a single bar, so it is held to the moments at which w moves.
    """
    edges: Ints = symbol_edges(bars)
    paths = np.split(exposure, edges[1:-1])
    # A symbol's first bar comes before any order: leaving it is no bet.
    paths = [path[1:] for path in paths if len(path) > 2]
    variance = sum(float(path.var()) for path in paths)
    if variance <= 1e-12 * sum(float(np.mean(path**2)) for path in paths):
        return 0.0
    moves = np.diff(exposure, prepend=0) ** 2
    moves[edges[:-1]] = moves[np.minimum(edges[:-1] + 1, edges[1:] - 1)] = 0
    return min(float(moves.sum()) / (4 * variance), _moments(bars["end"], moves))


def _moments(ends: pl.Series, moves: Floats) -> float:
    """The effective number of times with a move: k, for k of one size."""
    rows = np.flatnonzero(moves > 1e-6 * moves.max())  # The rest is drift, and most of the rows.
    at_once = pl.DataFrame({"end": ends[rows], "move": moves[rows]}).group_by("end").sum()
    sizes = np.sort(at_once["move"].to_numpy())
    return float(sizes.sum() ** 2 / (sizes**2).sum())
