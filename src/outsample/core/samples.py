"""What a model learns from and forecasts for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import Self

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.prices import PricePath

BLOCK = 4096  # rows joined at a time, so that no second copy of them all is made


@dataclass(frozen=True)
class Samples:
    """Some `rows` of a study's bars. The arrays cover every bar and are shared, never copied."""

    rows: Ints
    all_names: tuple[str, ...]
    """Those of `all_features`, and then those of `shared`."""
    all_features: Floats
    all_labels: Floats
    classes: tuple[int, ...] = ()
    """The labels' values from down to up, or none where labels are amounts."""
    all_weights: Floats | None = None
    columns: tuple[int, ...] | None = None
    """The features in use, if not all."""
    shared: Floats | None = None
    """Features that all symbols have in common, held once: a row for each moment."""
    clock: Ints | None = None
    """Each bar's row of `shared`."""
    firsts: Ints | None = None
    """Each symbol's first bar, where there are several. No window reaches back past one."""
    symbols: tuple[str, ...] = ()
    """The name at each of `firsts`."""
    prices: PricePath | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, rows: Ints) -> Self:
        return replace(self, rows=rows)

    def keeping(self, places: Iterable[int]) -> Self:
        """With only the features at these places among `names`."""
        used = range(len(self.all_names)) if self.columns is None else self.columns
        return replace(self, columns=tuple(used[place] for place in places))

    def named(self, names: Iterable[str]) -> Self:
        """With these of `all_names`, in this order."""
        places = {name: place for place, name in enumerate(self.all_names)}
        return replace(self, columns=tuple(places[name] for name in names))

    def without_unlisted(self) -> Self:
        """Without the shared features that these rows have no value of, as a symbol's before it
        lists. Even empty, they would change which features a forest draws."""
        if self.shared is None or self.clock is None:
            return self
        used, empty = np.zeros(len(self.shared), np.bool_), np.arange(self.shared.shape[1])
        used[self.clock[self.rows]] = True
        moments = np.flatnonzero(used)[::-1]
        for first in range(0, len(moments), BLOCK):
            block = self.shared[moments[first : first + BLOCK, None], empty]
            if not len(empty := empty[np.isnan(block).all(axis=0)]):
                return self
        unlisted = {self.all_names[self.all_features.shape[1] + column] for column in empty}
        return self.keeping(n for n, name in enumerate(self.names) if name not in unlisted)

    def starts(self) -> Ints:
        """For each row, the first bar of its symbol."""
        return np.zeros_like(self.rows) if self.firsts is None else self.firsts[self.owners()]

    def spans(self) -> dict[str, range]:
        """The bars that each symbol holds."""
        assert self.firsts is not None
        edges = pairwise([*self.firsts, len(self.all_labels)])
        return dict(zip(self.symbols, starmap(range, edges), strict=True))

    def owners(self) -> Ints:
        """For each row, its place among `symbols`."""
        return np.searchsorted([0] if self.firsts is None else self.firsts, self.rows, "right") - 1

    def with_history(self, window: int) -> Self:
        """The same rows in new arrays, which hold only the `window` bars up to each."""
        covering = np.zeros(len(self.all_labels) + 1, np.int32)
        np.add.at(covering, np.maximum(self.rows - window + 1, self.starts()), 1)
        np.subtract.at(covering, self.rows + 1, 1)
        kept = self.at(np.flatnonzero(covering.cumsum(dtype=np.int32)))
        unbroken = (np.diff(kept.rows, prepend=-2) == 1) & (kept.rows != kept.starts())
        owners = self.at(kept.rows[~unbroken]).owners() if self.symbols else ()
        return type(self)(
            np.searchsorted(kept.rows, self.rows),
            self.names,
            kept.features,
            kept.labels,
            self.classes,
            kept.weights,
            firsts=np.flatnonzero(~unbroken),
            symbols=tuple(self.symbols[owner] for owner in owners),
            prices=self.prices and self.prices.at(kept.rows),
        )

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
        """A new array of these rows. With many rows and shared features, ask for them in parts."""
        if self.shared is None or self.clock is None:
            return _cells(self.all_features, self.rows, self.columns)
        own = self.all_features.shape[1]
        if not own:
            return _cells(self.shared, self.clock[self.rows], self.columns)
        features = np.empty((len(self), len(self.names)), self.all_features.dtype)
        for first in range(0, len(self), BLOCK):
            rows = self.rows[first : first + BLOCK]
            both = np.hstack([self.all_features[rows], self.shared[self.clock[rows]]])
            features[first : first + BLOCK] = (
                both if self.columns is None else both[:, self.columns]
            )
        return features

    def feature(self, name: str) -> Floats:
        """One feature, for every bar."""
        column, own = self.all_names.index(name), self.all_features.shape[1]
        if self.shared is None or column < own:
            return self.all_features[:, column]
        return self.shared[:, column - own][self.clock]

    @property
    def nbytes(self) -> int:
        """The size of all the features as they are held."""
        return self.all_features.nbytes + (0 if self.shared is None else self.shared.nbytes)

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
        if outputs.ndim == 3:
            return outputs[:, -1, 0]
        return outputs @ np.linspace(0, 1, len(self.classes)) if outputs.ndim == 2 else outputs


def _cells(table: Floats, rows: Ints, columns: tuple[int, ...] | None) -> Floats:
    return table[rows] if columns is None else table[rows[:, None], np.array(columns, np.intp)]
