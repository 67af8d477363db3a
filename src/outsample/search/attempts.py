"""Scoring one setting, and stopping early if it falls behind."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import inf, isfinite
from statistics import fmean, median
from typing import Literal

from outsample.core.errors import InputError
from outsample.search.space import Settings

FEWEST_RIVALS = 5  # Nothing is pruned until this many trials have reached the same fold.

Objective = Callable[[Settings], Iterator[float]]
"""Yields a score for one fold after another, higher for better. It may be stopped early."""
Thresholds = Mapping[int, float]
"""By fold, counted from 1: the mean score so far below which an attempt stops there."""


@dataclass(frozen=True)
class Attempt:
    """One distinct setting, and its mean score after each fold."""

    settings: Settings
    means: list[float]
    state: Literal["complete", "pruned", "failed"]
    reason: str | None = None

    @property
    def score(self) -> float:
        return self.means[-1]


def attempt(objective: Objective, thresholds: Thresholds, settings: Settings) -> Attempt:
    """Depends on its arguments alone, so a batch may be attempted in any order, anywhere."""
    scores: list[float] = []
    means: list[float] = []
    try:
        for fold, score in enumerate(objective(settings), 1):
            if not isfinite(score):
                raise InputError(f"its score on inner fold {fold} is {score}.")
            scores.append(score)
            means.append(fmean(scores))
            if means[-1] < thresholds.get(fold, -inf):
                return Attempt(settings, means, "pruned")
    except InputError as error:
        return Attempt(settings, means, "failed", str(error))
    return Attempt(settings, means, "complete")


def medians(earlier: Iterable[Attempt], folds: int) -> Thresholds:
    """The median of earlier attempts at each fold but the last, where stopping saves nothing."""
    rivals = defaultdict(list)
    for rival in earlier:
        for fold, mean in enumerate(rival.means[: folds - 1], 1):
            rivals[fold].append(mean)
    return {fold: median(means) for fold, means in rivals.items() if len(means) >= FEWEST_RIVALS}
