"""What all models that learn share."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.cores import Demand
from outsample.core.samples import Samples
from outsample.core.step import Step
from outsample.models.storing import reading


class Fitted(Protocol):
    @property
    def names(self) -> tuple[str, ...]:
        """The features that it reads, in the order in which it takes them."""

    def forecast(self, samples: Samples) -> Floats:
        """A value for each row or, where there are classes, a row of their probabilities.

        With several steps ahead or with quantiles, the shape is rows, steps, and then the value
        followed by each quantile. The last step is the label's own.
        """

    def tables(self) -> dict[str, pl.DataFrame]:
        """What else the model has to show, by name."""

    def save(self, folder: Path) -> None:
        """Write the model in a format that holds no code."""


@runtime_checkable
class Inspected(Protocol):
    """A fitted model that has more to show of the rows that it forecasts."""

    def forecast_each(self, samples: Samples) -> list[Floats]:
        """The outputs of each fit that it averages."""

    def tables_of(self, test: Samples) -> dict[str, pl.DataFrame]:
        """A column `row` holds rows of the bars."""


class Task(NamedTuple):
    """The arguments of one fit."""

    train: Samples
    validation: Samples | None
    seed: int


class Learner(Step):
    validates: ClassVar[bool] = False
    """Whether it wants a purged tail of the training rows held out, to stop early on."""
    reads_prices: ClassVar[bool] = False
    """Whether it reads the price's own moves, and so can do without features."""
    libraries: ClassVar[tuple[str, ...]] = ("sklearn.base",)
    """The slow imports of a fit."""

    kind: str
    scope: Literal["pooled", "per_symbol"] = "pooled"
    """Whether a study fits one model to all symbols' rows, or one to each symbol's."""

    @property
    def history(self) -> int:
        """How many bars one forecast reads."""
        return 1

    @property
    def levels(self) -> tuple[float, ...]:
        """Those of the quantiles that it forecasts."""
        return ()

    def refuse_unsuited(self, classes: bool, weighted: bool) -> None:
        """Raise if it cannot learn such a label, or take weights. Most can."""

    @abstractmethod
    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> Fitted:
        """One model of these rows, whatever their symbols."""

    def fitter(self, tasks: Sequence[Task], seed: int = 0) -> Callable[[Task], Fitted]:
        """Fits any of these symbols' tasks. `seed` is for work that they share, done here."""
        return lambda task: self.fit(*task)

    def demand(self, cells: int) -> Demand:
        """Of a fit to so many rows times features. Most hold a few copies in float64."""
        return Demand(32 * cells)

    def load(self, folder: Path, trust: Collection[str] = ()) -> Fitted:
        """What a fit of these options saved. `trust` names estimator types that may be loaded."""
        with reading(folder):
            return self._load(folder, trust)

    @abstractmethod
    def _load(self, folder: Path, trust: Collection[str]) -> Fitted: ...


def importance_table(names: Sequence[str], weights: Floats) -> pl.DataFrame:
    """Each feature's share of the total weight."""
    sizes = np.abs(weights).astype(np.float64)
    return pl.DataFrame({"feature": names, "importance": sizes / (sizes.sum() or 1.0)})


def over_all_classes(probabilities: Floats, seen: Sequence[int] | Ints, samples: Samples) -> Floats:
    """A column for every class, with 0 for any that training never saw."""
    full = np.zeros((len(probabilities), len(samples.classes)))
    full[:, seen] = probabilities
    return full
