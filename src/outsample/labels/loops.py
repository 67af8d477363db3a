"""The scans behind labels, each over one symbol. Importing this module loads Numba."""

import numpy as np

from outsample.core.arrays import Floats, Ints, compiled
from outsample.labels.base import UNKNOWN

ROUNDING = 1e-12  # A share of the variance that is this small is rounding error.
TIE = 1e-9


@compiled
def scan_trends(closes: Floats, shortest: int, longest: int) -> tuple[Floats, Ints]:
    """For each start, the slope's t that is largest in size, and the length that gives it."""
    t_values, lengths = np.full(len(closes), np.nan), np.zeros(len(closes), dtype=np.int64)
    counts = np.arange(1.0, longest + 1)
    per_count, per_time_spread = 1 / counts, 12 / (counts**3 - counts)
    for start in range(len(closes) - longest + 1):
        window = closes[start : start + longest]
        total = squares = moment = best = sign = 0.0
        length = shortest
        for step in range(1, longest):
            # Sums of moves from the first close keep the digits that sums of prices would lose.
            move = window[step] - window[0]
            total += move
            squares += move * move
            moment += step * move
            spread = squares - total * total * per_count[step]
            covariation = moment - 0.5 * step * total
            explained = covariation * covariation * per_time_spread[step]
            if step + 1 >= shortest and explained > ROUNDING * spread:
                # The floor gives a straight line a large t that is still finite.
                t_squared = (step - 1) * explained / max(spread - explained, ROUNDING * spread)
                if t_squared > best * (1 + TIE):
                    best, sign, length = t_squared, covariation, step + 1
        t_values[start], lengths[start] = np.sign(sign) * np.sqrt(best), length
    return t_values, lengths


@compiled
def follow_legs(closes: Floats, wait: int) -> tuple[Floats, Ints]:
    """The way of the leg that leaves each bar, and the row by which that is settled."""
    ways, settled = np.zeros(len(closes)), np.full(len(closes), UNKNOWN)
    extreme, way, read = 0, -1, 0
    while True:
        following = _next_extreme(closes, extreme, way, wait)
        if following == UNKNOWN:
            read = extreme + wait
            if read >= len(closes):
                return ways, settled
            following = _next_extreme(closes, extreme, -way, wait)
            if following == UNKNOWN:  # The price stood still, so this bar is in no leg.
                settled[extreme] = read
                extreme += 1
                continue
            way = -way
        read = max(read, following)
        ways[extreme:following], settled[extreme:following] = way, read
        extreme = following


@compiled
def _next_extreme(closes: Floats, extreme: int, way: int, wait: int) -> int:
    for row in range(extreme + 1, min(extreme + wait + 1, len(closes))):
        if way * (closes[row] - closes[extreme]) > 0:
            return row
    return UNKNOWN


@compiled
def first_touches(
    prices: Floats, sides: Floats, targets: Floats, stops: Floats, limits: Ints
) -> tuple[Floats, Floats, Ints]:
    """For a trade decided on each row: what ends it (target 1, stop -1, time 0), its return, and
    its last row. `prices` are rows of open, high, low and close. A side of 0 is no trade."""
    rows = len(prices)
    touches, returns, last = np.zeros(rows), np.zeros(rows), np.full(rows, UNKNOWN)
    for start in range(rows - 1):
        side = sides[start]
        # Prices times the side make every trade a long one.
        entry = side * prices[start + 1, 0]
        if entry == 0:
            continue
        target, stop = entry + targets[start] * abs(entry), entry - stops[start] * abs(entry)
        for row in range(start + 1, min(limits[start] + 1, rows)):
            opening, high, low, close = prices[row]
            worst, best = (low, high) if side > 0 else (-high, -low)
            opening *= side
            if opening <= stop or opening >= target:
                touch, price = (-1 if opening <= stop else 1), opening
            elif worst <= stop:
                touch, price = -1, stop
            elif best >= target:
                touch, price = 1, target
            elif row == limits[start]:
                touch, price = 0, side * close
            else:
                continue
            touches[start], returns[start], last[start] = touch, (price - entry) / abs(entry), row
            break
    return touches, returns, last
