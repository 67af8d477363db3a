"""Correlations within millions of small groups. Importing this module loads Numba."""

import numpy as np

from outsample.core.arrays import Floats, Ints, compiled

FEWEST = 3  # Two symbols always correlate perfectly.
SHORT = 64  # Up to this many values, counting ranks is faster than sorting.


@compiled
def across_symbols(
    order: Ints, time: Ints, label: Floats, forecast: Floats
) -> tuple[Ints, Floats, Floats]:
    """Each time with its plain and rank correlation. `order` sorts the rows by time."""
    most = len(order) // FEWEST
    times, plain, ranked = np.empty(most, np.int64), np.empty(most), np.empty(most)
    found = stop = 0
    while stop < len(order):
        start = stop
        while stop < len(order) and time[order[stop]] == time[order[start]]:
            stop += 1
        one, other = label[order[start:stop]], forecast[order[start:stop]]
        if len(one) >= FEWEST and np.ptp(one) > 0 and np.ptp(other) > 0:
            times[found], plain[found] = time[order[start]], _pearson(one, other)
            ranked[found] = _pearson(_ranks(one), _ranks(other))
            found += 1
    return times[:found], plain[:found], ranked[:found]


@compiled
def _pearson(one: Floats, other: Floats) -> float:
    one_mean, other_mean = one.mean(), other.mean()
    together = one_spread = other_spread = 0.0
    for row in range(len(one)):
        a, b = one[row] - one_mean, other[row] - other_mean
        together += a * b
        one_spread += a * a
        other_spread += b * b
    return float(together / np.sqrt(one_spread * other_spread))


@compiled
def _ranks(values: Floats) -> Floats:
    """Twice each value's rank, with ties given their mean."""
    if len(values) > SHORT:
        ordered = np.sort(values)
        return 1.0 * np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    ranks = np.empty(len(values))
    for row, value in enumerate(values):
        below = 0
        for other in range(len(values)):
            below += (values[other] < value) + (values[other] <= value)
        ranks[row] = below
    return ranks
