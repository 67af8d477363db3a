"""Trend scanning over lengths 5 to 59, at prices near 5,000,000. Times are for 100,000 bars.

The peer would take minutes, so it is timed on the first rows, and scaled.
"""

from time import perf_counter

import numpy as np
import polars as pl
import statsmodels.api as sm

from benchmarks import Timing, best_time
from outsample.core.arrays import Floats
from outsample.core.bars import PRICES
from outsample.data import Simulated
from outsample.labels import TrendScan

SCAN = TrendScan(min_length=5, max_length=59)


def _clearest_t(closes: Floats) -> float:
    lengths = range(SCAN.min_length, SCAN.max_length + 1)
    fits = [sm.OLS(closes[:n], sm.add_constant(np.arange(n))).fit() for n in lengths]
    return float(max((fit.tvalues[1] for fit in fits), key=abs))


def run(quick: bool) -> list[Timing]:
    rows, peer_rows = (20_000, 20) if quick else (100_000, 300)
    bars = Simulated(periods=rows, every="1m").bars().with_columns(pl.col(PRICES) * 50_000)
    closes = bars["close"].to_numpy()

    started = perf_counter()
    theirs = [_clearest_t(closes[row:]) for row in range(peer_rows)]
    peer_s = (perf_counter() - started) * rows / peer_rows

    np.testing.assert_allclose(SCAN.compute(bars)["t"][:peer_rows], theirs, rtol=1e-6)
    return [Timing("trend_scan", "statsmodels", best_time(lambda: SCAN.compute(bars)), peer_s)]
