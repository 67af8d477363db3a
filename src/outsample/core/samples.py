"""What a model learns from and forecasts for."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outsample.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Samples:
    """Some `rows` of a study's bars. The arrays cover every bar and are shared, never copied."""

    rows: Ints
    all_names: tuple[str, ...]
    all_features: Floats
    all_labels: Floats
    classes: tuple[int, ...] = ()
    """The labels' values from down to up, or none where labels are amounts."""
    all_weights: Floats | None = None
    columns: tuple[int, ...] | None = None
    """The features in use, if not all."""

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, rows: Ints) -> Self:
        return replace(self, rows=rows)

    def showing(self, features: Floats) -> Self:
        """Made-up rows with no labels, to ask a model what it would say."""
        rows = np.arange(len(features))
        return type(self)(rows, self.names, features, np.full(len(rows), np.nan), self.classes)

    @property
    def names(self) -> tuple[str, ...]:
        used = range(len(self.all_names)) if self.columns is None else self.columns
        return tuple(self.all_names[column] for column in used)

    @property
    def features(self) -> Floats:
        if self.columns is None:
            return self.all_features[self.rows]
        return self.all_features[self.rows[:, None], self.columns]

    @property
    def labels(self) -> Floats:
        return self.all_labels[self.rows]

    @property
    def targets(self) -> Floats | Ints:
        """What a model fits: the amounts, or each row's place in `classes`."""
        return np.searchsorted(self.classes, self.labels) if self.classes else self.labels

    @property
    def weights(self) -> Floats | None:
        return None if self.all_weights is None else self.all_weights[self.rows]

    def point(self, outputs: Floats) -> Floats:
        """A model's outputs as one number a row. A middle class counts as half a rise."""
        return outputs @ np.linspace(0, 1, len(self.classes)) if outputs.ndim == 2 else outputs
