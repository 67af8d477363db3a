"""Choosing parents: each with a chance in proportion to its fitness."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from outsample.core.arrays import Floats

Roulette = Literal["stochastic", "classic"]


def fitness(scores: Floats) -> Floats:
    """The square of each score's rank, the worst being 1. Ties share their mean rank.

    Scores cannot be chances themselves: they may be negative, differ only in the sixth digit, or
    hold one disaster beside which all the rest look alike.
    """
    ordered = np.sort(scores)
    ranks = (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right") + 1) / 2
    return np.square(ranks, dtype=np.float64)


def stochastic(fitnesses: Floats, rng: np.random.Generator) -> int:
    """Picks any member, and accepts it with the chance of its fitness over the highest."""
    highest = fitnesses.max()
    while True:
        member = int(rng.integers(len(fitnesses)))
        if rng.random() * highest < fitnesses[member]:
            return member


def classic(fitnesses: Floats, rng: np.random.Generator) -> int:
    """Lays the fitnesses end to end, and picks a point along them."""
    ends = fitnesses.cumsum()
    return int(ends.searchsorted(rng.random() * ends[-1], "right"))


ROULETTES: dict[Roulette, Callable[[Floats, np.random.Generator], int]] = {
    "stochastic": stochastic,
    "classic": classic,
}
