"""Screening columns whose making cannot be rerun, for knowing the future too well."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import OPENING_FILL, floats, symbol_edges, ticks
from outsample.core.wording import counted
from outsample.evidence.scores import correlation
from outsample.study.audit.leak import Leak

HORIZONS = (1, 2, 5, 10, 20, 60)
MOST_ROWS, MOST_SYMBOLS = 2000, 30  # evenly spaced; a correlation is then good to about 0.02
FEWEST_PERIODS = 8
# A rank correlation of 0.5 with the next day's return would be a Sharpe ratio of about 7.
BEYOND_MARKETS = 0.5
# On a short sample it must also lie this many standard errors above a merely superb forecast.
SUPERB, ERRORS = 0.3, 4


class Screen:
    """Ranks columns against the returns that an order at their row would get."""

    def __init__(self, bars: pl.DataFrame, horizon: int) -> None:
        self.bars, self.horizons = bars, {*HORIZONS, horizon}
        self.edges, self.close = symbol_edges(bars), floats(bars["close"])
        self.open = floats(bars.select(OPENING_FILL).to_series())
        self.times = ticks(bars["time"])
        self.moments = ticks(bars["time"].unique().sort())
        with np.errstate(all="ignore"):
            self.last_move = 1 - self._previous(self.close) / self.close

    def leak(self, step: str, column: pl.Series) -> Leak | None:
        """Whether the column ranks the coming returns better than any market allows."""
        if not (findings := list(self._findings(floats(column)))):
            return None
        strength, ahead, row = max(findings)
        cause = (
            f"has a rank correlation of {strength:.2f} with the return over the next "
            f"{counted(ahead, 'bar')}, which no market allows. It was likely made from later "
            "prices: mend it, or set a delay."
        )
        return Leak(step, column.name, self.bars["symbol"][row], self.bars["time"][row], cause)

    def _findings(self, values: Floats) -> Iterator[tuple[float, int, int]]:
        """Each suspect strength, with its horizon and the first row behind it."""
        known = np.isfinite(values)
        with np.errstate(all="ignore"):
            steps, distance = values - self._previous(values), values / self.close
        changed = np.isfinite(steps) & (steps != 0)
        # A day's or a month's figure, joined to its start, stands for as long as it looks ahead.
        stands = np.diff(np.flatnonzero(changed))
        horizons = self.horizons | {max(int(np.median(stands)) - 1, 1) if len(stands) else 1}
        views = [(values, known), (distance, np.isfinite(distance)), (steps, changed)]
        views += [(values, rare) for rare in (known & (values != 0), changed) if rare.mean() < 0.8]
        for view, shown in views:
            for rows in self._groups(np.flatnonzero(shown)):
                yield from self._compare(view, rows, horizons)

    def _groups(self, rows: Ints) -> Iterator[Ints]:
        """Some of these rows from all symbols, and then from each, which the rest would hide."""
        each = [rows[a:b] for a, b in pairwise(np.searchsorted(rows, self.edges))]
        for group in [rows, *each[:: -(-len(each) // MOST_SYMBOLS)]] if each[1:] else [rows]:
            if len(group) >= FEWEST_PERIODS:
                yield group[:: -(-len(group) // MOST_ROWS)]

    def _compare(
        self, view: Floats, rows: Ints, horizons: set[int]
    ) -> Iterator[tuple[float, int, int]]:
        bars_left = self.edges[np.searchsorted(self.edges, rows, side="right")] - rows - 1
        ranks = _ranks(view[rows])
        for ahead in horizons:
            at = rows[kept := bars_left >= ahead]
            with np.errstate(all="ignore"):
                future = _ranks(self.close[at + ahead] / self.open[at + 1])
            if (strength := abs(correlation(ranks[kept], future) or 0)) <= BEYOND_MARKETS:
                continue
            # Where prices bounce or cycle, an honest look at the last move knows a good deal.
            honest = min(abs(correlation(_ranks(self.last_move[at]), future) or 0), 0.45)
            periods = len(np.unique(np.searchsorted(self.moments, self.times[at]) // ahead))
            if strength > BEYOND_MARKETS + honest and _above(strength, SUPERB + honest, periods):
                yield strength, ahead, int(at[self.times[at].argmin()])

    def _previous(self, values: Floats) -> Floats:
        previous = np.roll(values, 1)
        previous[self.edges[:-1]] = np.nan
        return previous


def _ranks(values: Floats) -> Floats:
    return pl.Series(values).rank().to_numpy()


def _above(strength: float, limit: float, periods: int) -> bool:
    """By Fisher's transform, counting overlapping returns once."""
    gap = np.arctanh(min(strength, 1 - 1e-9)) - np.arctanh(limit)
    return periods >= FEWEST_PERIODS and bool(gap * np.sqrt(periods - 3) > ERRORS)
