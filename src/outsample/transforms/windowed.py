"""The median of each value's trailing window, and the spread about it."""

import numpy as np

from outsample.core.arrays import Floats, Ints, compiled


def rolling_centre_spread(table: Floats, firsts: Ints | None, window: int) -> tuple[Floats, Floats]:
    """The median and the MAD of each column, or the mean deviation where the MAD is 0.

    A window reaches back past none of the rows `firsts`, and skips gaps. An empty one gives NaN.
    """
    columns = np.ascontiguousarray(table.T, np.float32)
    edges = np.append([0] if firsts is None else firsts, len(table)).astype(np.int64)
    centre, spread = _roll(columns, edges, min(window, len(table)))
    return np.ascontiguousarray(centre.T), np.ascontiguousarray(spread.T)


@compiled
def _roll(columns: Floats, edges: Ints, window: int) -> tuple[Floats, Floats]:
    centre, spread = np.full_like(columns, np.nan), np.full_like(columns, np.nan)
    ordered = np.empty(window)
    for column, values in enumerate(columns):
        for part in range(len(edges) - 1):
            first, count = edges[part], 0
            for row in range(first, edges[part + 1]):
                if row - window >= first and not np.isnan(values[row - window]):
                    count -= 1
                    for place in range(
                        np.searchsorted(ordered[:count], values[row - window]), count
                    ):
                        ordered[place] = ordered[place + 1]
                if not np.isnan(values[row]):
                    place, count = count, count + 1
                    while place and ordered[place - 1] > values[row]:
                        ordered[place] = ordered[place - 1]
                        place -= 1
                    ordered[place] = values[row]
                if count:
                    centre[column, row], spread[column, row] = _of_ordered(ordered[:count])
    return centre, spread


@compiled
def _of_ordered(ordered: Floats) -> tuple[float, float]:
    """Deviations grow outward from the middle, so two pointers meet them in order."""
    count = len(ordered)
    median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    low, high, previous, latest = count // 2 - 1, count // 2, 0.0, 0.0
    for _ in range(count // 2 + 1):
        previous = latest
        if high == count or (low >= 0 and median - ordered[low] < ordered[high] - median):
            latest, low = median - ordered[low], low - 1
        else:
            latest, high = ordered[high] - median, high + 1
    middle = latest if count % 2 else (previous + latest) / 2
    return median, middle if middle else np.abs(ordered - median).mean()
