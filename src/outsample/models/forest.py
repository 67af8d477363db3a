"""Random forests, alone or bagged."""

import json
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from outsample.core.arrays import Floats
from outsample.core.cores import Demand, allowed_threads, stop_if_asked, usable_cores
from outsample.core.samples import Samples
from outsample.models.base import Learner, importance_table
from outsample.models.storing import read_json

GROVE = 25  # trees grown in one call
THREADS_PAY = 50_000  # trees times rows


class Grove(NamedTuple):
    """Some trees of one forest, as `forest_loops.grow` gives them."""

    roots: NDArray[np.int32]
    links: NDArray[np.int32]
    cuts: NDArray[np.float32]
    means: Floats
    importance: Floats

    def sums(self, features: NDArray[np.float32]) -> Floats:
        from outsample.models.forest_loops import walk

        return walk(features, self.roots, self.links, self.cuts, self.means)

    def is_sound(self, features: int, outputs: int) -> bool:
        """Whether every walk stays within the arrays and ends, as compiled code takes on trust."""
        trees, nodes = len(self.roots), len(self.links)
        shapes = [(trees,), (nodes, 2), (nodes,), (nodes, outputs), (features,)]
        types = map(np.dtype, ("i4", "i4", "f4", "f8", "f8"))
        if [(each.shape, each.dtype) for each in self] != [*zip(shapes, types, strict=True)]:
            return False
        splits = np.flatnonzero(self.links[:, 0] != -1)
        feature, child = self.links[splits].T
        roots_inside = trees > 0 and ((self.roots >= 0) & (self.roots < nodes)).all()
        inside = (feature >= 0) & (feature < features) & (child > splits) & (child < nodes - 1)
        return bool(roots_inside and inside.all())


class Forest(Learner):
    """A random forest, or the mean of several that each see a resample of the rows."""

    libraries = ("outsample.models.forest_loops",)

    kind: Literal["forest"] = "forest"
    trees: int = Field(100, ge=1, le=10_000)
    """The trees in a forest."""
    forests: int | None = Field(None, ge=1, le=1000)
    """How many forests to bag. By default there is one, on all the rows."""
    forest_features: float = Field(1.0, gt=0, le=1)
    """The share of the features that each forest draws."""
    replace_features: bool = False
    """Whether a forest draws them with replacement."""
    depth: int | None = Field(10, ge=1, le=1000)
    """The most splits from a tree's root to a leaf, or null for no limit."""
    split_features: Literal["sqrt", "all"] = "sqrt"
    """How many of its forest's features each split tries."""
    leaf_rows: int = Field(10, ge=1, le=10**9)
    """The fewest distinct rows in a leaf."""
    tree_rows: PositiveInt | None = None
    """The most rows that a tree draws. By default, as many as there are."""
    balanced: bool = False
    """Give every class the same total weight. Probabilities then ignore how common each is."""

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> "Woods":
        return Woods(train.names, self._grow(train, seed, first=0))

    def demand(self, cells: int) -> Demand:
        return Demand(64 * cells, side_by_side=True)

    def forecast_reusing(
        self, train: Samples, test: Samples, seed: int, made: list[Floats]
    ) -> Floats:
        """What `fit` would forecast, growing only the forests that are not yet in `made`.

        A forest is seeded by its place in the bag, so a small bag is the start of a larger one.
        """
        size, features = self.forests or 1, _singles(test)
        if len(made) < size:
            made += [_mean(forest, features) for forest in self._grow(train, seed, len(made))]
        return _outputs(made[:size], test)

    def _load(self, folder: Path, trust: Collection[str]) -> "Woods":
        names = tuple(read_json(folder / "features.json"))
        with np.load(folder / "forest.npz", allow_pickle=False) as arrays:
            places = dict.fromkeys(key.rpartition(".")[0] for key in arrays)
            forests = [
                [Grove(*(arrays[f"{place}.{name}"] for name in Grove._fields)) for place in own]
                for _, own in groupby(places, lambda place: place.partition(".")[0])
            ]
        outputs = forests[0][0].means.shape[1]
        if not all(grove.is_sound(len(names), outputs) for forest in forests for grove in forest):
            raise ValueError("forest.npz holds a tree that cannot be walked")
        return Woods(names, forests)

    def _grow(self, train: Samples, seed: int, first: int) -> list[list[Grove]]:
        from outsample.models.forest_loops import grow

        features, rows = _singles(train), len(train)
        values = np.ascontiguousarray(np.where(np.isnan(features), np.inf, features).T)
        order = values.argsort(axis=1, kind="stable").astype(np.uint32)
        targets, weights = _targets(train), self._weights(train)
        pool, draws = np.flatnonzero(weights), min(self.tree_rows or rows, rows)
        width = max(1, int(self.forest_features * len(values)))
        tried = width if self.split_features == "all" else int(np.sqrt(width))
        limits = (self.depth or rows, self.leaf_rows, tried)

        def grove(task: tuple[int, int]) -> Grove:
            forest, start = task
            rng = np.random.default_rng([seed, forest])
            columns = rng.choice(len(values), width, replace=self.replace_features)
            bag = pool[rng.integers(len(pool), size=len(pool))] if self.forests else pool
            rng = np.random.default_rng([seed, forest, 1 + start])
            drawn = bag[rng.integers(len(bag), size=(min(GROVE, self.trees - start), draws))]
            counts = np.array([np.bincount(tree, minlength=rows) for tree in drawn])
            return Grove(*grow(values, order, targets, weights, counts, columns, limits, rng))

        forests, starts = range(first, self.forests or 1), range(0, self.trees, GROVE)
        cores = allowed_threads() or usable_cores()
        threaded = cores > 1 and len(forests) * self.trees * draws > THREADS_PAY
        threads, tasks = ThreadPoolExecutor(cores), product(forests, starts)
        try:
            groves = []
            for grown in threads.map(grove, tasks) if threaded else map(grove, tasks):
                stop_if_asked()
                groves.append(grown)
        finally:
            threads.shutdown(cancel_futures=True)
        return [groves[first : first + len(starts)] for first in range(0, len(groves), len(starts))]

    def _weights(self, train: Samples) -> Floats:
        given = train.weights
        weights = np.ones(len(train)) if given is None or not given.any() else given.astype(float)
        if self.balanced and train.classes:
            places = train.targets.astype(int)
            totals = np.bincount(places, weights)[places]
            weights = np.divide(weights, totals, out=np.zeros(len(train)), where=totals > 0)
        return weights


def _singles(samples: Samples) -> NDArray[np.float32]:
    return np.ascontiguousarray(samples.features, np.float32)


def _targets(train: Samples) -> Floats:
    """A row of amounts, or of indicators for each class. Of two classes, one says it all."""
    if not train.classes:
        return np.array([train.labels], np.float64)
    indicators = np.equal.outer(train.classes, train.labels).astype(np.float64)
    return np.ascontiguousarray(indicators[1:] if len(indicators) == 2 else indicators)


def _mean(forest: list[Grove], features: NDArray[np.float32]) -> Floats:
    trees = sum(len(grove.roots) for grove in forest)
    return np.asarray(sum(grove.sums(features) for grove in forest) / trees)


def _outputs(forests: list[Floats], samples: Samples) -> Floats:
    means: Floats = np.mean(forests, axis=0)
    if not samples.classes:
        return means[:, 0]
    return (np.hstack([1 - means, means]) if len(samples.classes) == 2 else means).clip(0, 1)


@dataclass(frozen=True)
class Woods:
    names: tuple[str, ...]
    forests: list[list[Grove]]

    def forecast(self, samples: Samples) -> Floats:
        features = _singles(samples)
        return _outputs([_mean(forest, features) for forest in self.forests], samples)

    def tables(self) -> dict[str, pl.DataFrame]:
        shares = [grove.importance for forest in self.forests for grove in forest]
        return {"importance": importance_table(self.names, np.sum(shares, axis=0))}

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {
            f"{number}.{place}.{name}": array
            for number, forest in enumerate(self.forests)
            for place, grove in enumerate(forest)
            for name, array in grove._asdict().items()
        }
        np.savez(folder / "forest.npz", allow_pickle=False, **arrays)
        (folder / "features.json").write_text(json.dumps(self.names), encoding="utf-8")
