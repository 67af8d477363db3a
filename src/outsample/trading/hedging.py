"""Selling the basket against the positions' net beta. Importing this module loads Numba."""

import numpy as np

from outsample.core.arrays import Flags, Floats, Ints, compiled

PATIENCE = 10  # Steps without a bar, after which a symbol is taken to have stopped trading.


@compiled
def hedge(
    end: Ints,
    symbol: Ints,
    skipped: Ints,
    sequence: Ints,
    position: Floats,
    beta: Floats,
    shares: Floats,
    basket: Floats,
    max_gross: float,
) -> Floats:
    """Each row's share of the whole equity: the rule's position, net of its leg of the hedge.

    The book is worked out afresh only in a step where one of the rule's positions changes.
    `skipped` counts the tape's untraded rows up to each symbol's first traded one.
    """
    rows, count = len(sequence), len(basket)
    hedged = np.empty(rows)
    wanted, betas, book = np.zeros(count), np.ones(count), np.zeros(count)
    last_seen = np.full(count, -PATIENCE - 1)
    stop = step = 0
    while stop < rows:
        start, changed = stop, False
        while stop < rows and end[sequence[stop]] == end[sequence[start]]:
            index = symbol[sequence[stop]]
            row = sequence[stop] - skipped[index]
            share = position[row] * shares[index]
            changed |= share != wanted[index]
            wanted[index], last_seen[index] = share, step
            betas[index] = beta[row] if np.isfinite(beta[row]) else 1.0
            stop += 1
        if changed:
            book[:] = _book(wanted, betas, basket, last_seen >= step - PATIENCE, max_gross)
        for place in range(start, stop):
            index = symbol[sequence[place]]
            hedged[sequence[place] - skipped[index]] = book[index]
        step += 1
    return hedged


@compiled
def _book(wanted: Floats, betas: Floats, basket: Floats, live: Flags, max_gross: float) -> Floats:
    held, legs = wanted * live, basket * live
    book: Floats = held - (held * betas).sum() * legs / (legs.sum() or 1.0)
    book[np.abs(book) < 1e-12] = 0.0  # A position that its hedge cancels leaves rounding error.
    return book / max(np.abs(book).sum() / max_gross, 1.0)
