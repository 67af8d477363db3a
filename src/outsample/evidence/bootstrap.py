"""The stationary bootstrap of Politis and Romano."""

import numpy as np

from outsample.core.arrays import Floats, compiled

DRAWS = 4000


def resampled_sums(series: Floats, mean_block: float) -> Floats:
    """The sum of each column of `series` in each of `DRAWS` resamples of its rows.

    All columns are resampled together. The draws are the same on every call: no seed can be
    picked for its p-value.
    """
    twice = np.concatenate([np.zeros((1, series.shape[1])), series, series])
    totals = np.ascontiguousarray(twice.cumsum(axis=0))
    return _sum_blocks(totals, 1 / max(mean_block, 1), DRAWS, np.random.default_rng(0))


@compiled
def _sum_blocks(totals: Floats, restart: float, draws: int, rng: np.random.Generator) -> Floats:
    """Running totals over two laps of the series make each wrapped block one subtraction."""
    length, width = len(totals) // 2, totals.shape[1]
    sums = np.zeros((draws, width))
    decay = np.log1p(-restart)
    for draw in range(draws):
        left = length
        while left:
            first = int(rng.random() * length)
            block = min(left, 1 + int(np.log1p(-rng.random()) / decay))
            for column in range(width):
                sums[draw, column] += totals[first + block, column] - totals[first, column]
            left -= block
    return sums
