"""The tables that only a study of several symbols has."""

from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints, distinct
from outsample.core.bars import as_times, change, floats, symbol_edges, ticks
from outsample.evidence.panel import correlation_matrix
from outsample.study.chain import Chain

GAP_STRETCHES = 100
MOST_CORRELATED = 40
MOST_RETURNS = 100_000


def symbol_tables(chain: Chain) -> dict[str, pl.DataFrame]:
    if chain.panel is None:
        return {}
    bars, profits = chain.problem.bars, chain.outcome.by_symbol
    symbols = chain.panel.by_symbol.join(profits, "symbol", "left", maintain_order="left")
    time = ticks(bars["time"])
    clock, own = distinct(time), [slice(*edges) for edges in pairwise(symbol_edges(bars))]
    # The heaviest in the basket, and among equals those with the most bars.
    heaviest = np.lexsort((-np.diff(symbol_edges(bars)), -floats(symbols["weight"])))
    chosen = np.sort(heaviest[:MOST_CORRELATED])
    returns = np.column_stack([_returns(bars[own[index]], clock) for index in chosen])
    names = symbols["symbol"].gather(chosen)
    return {
        "symbols": symbols.with_columns(pl.col("trades", "fees", "pnl").fill_null(0)),
        "ic": chain.panel.over_time,
        "gaps": _gaps(symbols["symbol"], [time[rows] for rows in own], clock),
        "correlations": _grid(names, names.alias("other"), correlation=correlation_matrix(returns)),
    }


def _returns(bars: pl.DataFrame, clock: Ints) -> Floats:
    """One symbol's return over each step of the clock, or an even sample of them if it is long."""
    step, time = -(-len(clock) // MOST_RETURNS), ticks(bars["time"])

    def close_at(times: Ints) -> pl.Expr:
        rows = np.searchsorted(time, times).clip(max=len(time) - 1)
        return pl.when(pl.Series(time[rows] == times)).then(bars["close"].gather(rows))

    return floats(pl.select(change(close_at(clock[:-1:step]), close_at(clock[1::step])))[:, 0])


def _gaps(symbols: pl.Series, times: list[Ints], clock: Ints) -> pl.DataFrame:
    """The share of its bars that each symbol lacks, in stretches of equally many bar times."""
    clock = _with_halts(clock)
    places = np.unique(np.linspace(0, len(clock), GAP_STRETCHES + 1).astype(np.int64))
    starts = clock[places[:-1]]
    counts = np.array([np.diff(np.searchsorted(own, starts), append=len(own)) for own in times])
    missing = (1 - counts / np.diff(places)).clip(min=0)
    return _grid(symbols, as_times("time", starts), missing=missing)


def _with_halts(clock: Ints) -> Ints:
    """Where a market hardly ever pauses, the times at which no symbol has a bar are gaps too."""
    if len(clock) < 2:
        return clock
    steps = np.diff(clock)
    spacing = steps.min()
    unbroken = len(clock) * spacing > 0.9 * (clock[-1] - clock[0]) and not (steps % spacing).any()
    return np.arange(clock[0], clock[-1] + 1, spacing) if unbroken else clock


def _grid(down: pl.Series, across: pl.Series, **cells: Floats) -> pl.DataFrame:
    """A matrix as a long table."""
    pairs = down.to_frame().join(across.to_frame(), how="cross", maintain_order="left_right")
    return pairs.with_columns(
        pl.Series(name, matrix.ravel(), nan_to_null=True) for name, matrix in cells.items()
    )
