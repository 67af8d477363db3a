"""The loop that ends tick, volume and dollar bars. Importing it imports Numba."""

import numpy as np

from outsample.core.arrays import Floats, Ints, compiled


@compiled
def number_bars(
    times: Ints, amounts: Floats, full: float, bar: int, held: float
) -> tuple[Ints, int, float]:
    """Each trade's bar, and then the `bar` left open and the amount `held` in it."""
    bars = np.empty(len(times), np.int64)
    for row in range(len(times)):
        bars[row] = bar
        held += amounts[row]
        if held >= full and (row + 1 == len(times) or times[row + 1] > times[row]):
            bar, held = bar + 1, 0.0
    return bars, bar, held
