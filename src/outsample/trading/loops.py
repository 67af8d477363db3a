"""The short sequential loops of rules and statistics. Importing this module loads Numba."""

import numpy as np

from outsample.core.arrays import Flags, Floats, Ints, compiled


@compiled
def hold_signals(signal: Floats, edges: Ints, hold: int) -> tuple[Floats, Flags]:
    """Positions and entries from taking each signal that finds us free, for `hold` bars."""
    position = np.zeros(len(signal))
    entry = np.zeros(len(signal), dtype=np.bool_)
    for symbol in range(len(edges) - 1):
        row, stop = edges[symbol], edges[symbol + 1]
        while row < stop:
            if signal[row] == 0:
                row += 1
            else:
                entry[row] = True
                position[row : min(row + hold, stop)] = signal[row]
                row += hold
    return position, entry


@compiled
def fade_streaks(move: Floats, falls: int, rises: int) -> tuple[Floats, Flags]:
    """Positions and entries against runs of moves, each 1, 0 or -1. A NaN starts afresh."""
    position = np.zeros(len(move))
    entry = np.zeros(len(move), dtype=np.bool_)
    held = run = 0.0  # A run of falls is negative.
    for row in range(len(move)):
        if np.isnan(move[row]):
            held = run = 0.0
            continue
        run = run + move[row] if run * move[row] > 0 else move[row]
        if move[row] == held:
            held = 0.0
        if held == 0 and (run == -falls or run == rises):
            held, entry[row] = -move[row], True
        position[row] = held
    return position, entry


@compiled
def drawdowns(equity: Floats, times: Ints) -> tuple[Floats, Floats]:
    """The depth and length of each fall, from its peak to its recovery or the last bar."""
    depths, lengths = np.empty(len(equity)), np.empty(len(equity))
    count, peak_row, peak, trough = 0, 0, equity[0], equity[0]
    for row in range(1, len(equity)):
        trough = min(trough, equity[row])
        if equity[row] >= peak or row == len(equity) - 1:
            if trough < peak:
                depths[count] = trough / peak - 1
                lengths[count] = times[row] - times[peak_row]
                count += 1
            peak_row, peak, trough = row, equity[row], equity[row]
    return depths[:count], lengths[:count]


@compiled
def return_moments(equity: Floats) -> tuple[float, float, float]:
    """The mean, sample deviation and downside deviation of the returns from bar to bar."""
    count = len(equity) - 1
    total = squares = losses = 0.0
    for row in range(count):
        if equity[row] > 0:  # A ruined account has no further returns.
            change = equity[row + 1] / equity[row] - 1
            total += change
            squares += change**2
            losses += min(change, 0.0) ** 2
    spread = squares - total**2 / count
    if spread < 1e-9 * squares:  # Equal returns leave only rounding error.
        spread = 0.0
    return total / count, np.sqrt(spread / (count - 1)), np.sqrt(losses / count)
