"""What all models that learn share."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.samples import Samples
from outsample.core.step import Step


class Fitted(Protocol):
    def forecast(self, samples: Samples) -> Floats:
        """A value for each row or, where there are classes, a row of their probabilities."""

    def tables(self) -> dict[str, pl.DataFrame]:
        """What else the model has to show, by name."""

    def save(self, folder: Path) -> None:
        """Write the model in a format that holds no code."""


class Learner(Step):
    validates: ClassVar[bool] = False
    """Whether it wants a purged tail of the training rows held out, to stop early on."""

    def refuse_unsuited(self, classes: bool, weighted: bool) -> None:
        """Raise if it cannot learn such a label, or take weights. Most can."""

    @abstractmethod
    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> Fitted: ...


def importance_table(names: Sequence[str], weights: Floats) -> pl.DataFrame:
    """Each feature's share of the total weight."""
    sizes = np.abs(weights).astype(np.float64)
    return pl.DataFrame({"feature": names, "importance": sizes / (sizes.sum() or 1.0)})


def over_all_classes(probabilities: Floats, seen: Sequence[int] | Ints, samples: Samples) -> Floats:
    """A column for every class, with 0 for any that training never saw."""
    full = np.zeros((len(probabilities), len(samples.classes)))
    full[:, seen] = probabilities
    return full
