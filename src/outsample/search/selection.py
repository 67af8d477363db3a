"""Choosing features, on training rows only."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from outsample.core.arrays import Floats, Ints
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.core.step import Step
from outsample.splits import Fold, PurgedKFold, Spans
from outsample.transforms import Scaler

MOST_ROWS = 20_000  # evenly spaced. More would hardly move a linear model's ranking.


class _Selection(Step):
    """A linear SVM judges sets of features, or a ridge regression where labels are amounts."""

    kind: str
    folds: int = Field(5, ge=2, le=20)
    """The purged folds, cut from the training rows, on which a set is scored."""

    def choose(self, train: Samples, spans: Spans) -> Samples:
        """The same samples with only the chosen features. `spans` are those of its rows."""
        kept = np.arange(0, len(train), -(-len(train) // MOST_ROWS))
        judge = _Judge(train.at(train.rows[kept]), spans.at(kept), self.folds)
        return train.keeping(sorted(self._choose(judge, [*range(judge.width)])))

    @abstractmethod
    def _choose(self, judge: "_Judge", columns: list[int]) -> list[int]: ...


class Recursive(_Selection):
    """Drop the feature with the smallest coefficient, refit, and repeat."""

    kind: Literal["recursive"] = "recursive"
    keep: PositiveInt | None = None
    """How many to keep. By default, the fewest that score within an error of the best."""

    def _choose(self, judge: "_Judge", columns: list[int]) -> list[int]:
        if self.keep:
            return judge.eliminate(judge.rows)[: self.keep]
        # Each fold ranks for itself: a ranking that had seen its test rows would favour noise.
        ranks = [(fold, judge.eliminate(fold.train)) for fold in judge.folds]
        losses = np.array(
            [[judge.fold_loss(f, best[: n + 1]) for n in columns] for f, best in ranks]
        )
        best = int(losses.mean(axis=0).argmin())
        behind = losses - losses[:, [best]]
        close = behind.mean(axis=0) <= behind.std(axis=0) / np.sqrt(len(losses))
        return judge.eliminate(judge.rows)[: int(close.argmax()) + 1]


class Sequential(_Selection):
    """Add the feature that helps most, or drop the one that is missed least, and repeat."""

    kind: Literal["sequential"] = "sequential"
    keep: PositiveInt = 2
    """How many to keep."""
    direction: Literal["forward", "backward"] = "forward"
    """Start from no feature, or from all."""

    def _choose(self, judge: "_Judge", columns: list[int]) -> list[int]:
        keep, forward = min(self.keep, len(columns)), self.direction == "forward"
        chosen = set() if forward else set(columns)
        while len(chosen) != keep:
            moves = [chosen ^ {column} for column in columns if (column in chosen) != forward]
            chosen = min(moves, key=lambda move: judge.loss(sorted(move)))
        return list(chosen)


Selection = Annotated[Recursive | Sequential, Field(discriminator="kind")]


class _Judge:
    def __init__(self, train: Samples, spans: Spans, folds: int) -> None:
        features, split = train.features, PurgedKFold(folds=folds)
        self.features = Scaler.fit(features).apply(features)
        self.targets, self.weights, self.classes = train.targets, train.weights, train.classes
        self.rows, self.width = np.arange(len(train)), features.shape[1]
        # A short record can leave a fold with one class, or nothing, to learn from.
        every = split.folds_at(spans, split.dates(spans.moments()))
        self.folds = [fold for fold in every if len(np.unique(self.targets[fold.train])) > 1]
        if not self.folds:
            raise InputError("Too few rows to select features on. Give more data, or drop select.")

    def eliminate(self, rows: Ints) -> list[int]:
        """All columns, from the last to be dropped to the first."""
        left, dropped = [*range(self.width)], []
        while left:
            sizes = np.square(np.atleast_2d(self._fit(rows, left).coef_)).sum(axis=0)
            dropped.append(left.pop(int(sizes.argmin())))
        return dropped[::-1]

    def loss(self, columns: list[int]) -> float:
        return float(np.mean([self.fold_loss(fold, columns) for fold in self.folds]))

    def fold_loss(self, fold: Fold, columns: list[int]) -> float:
        """The model's own loss, which unlike accuracy responds to every row."""
        model, truth = self._fit(fold.train, columns), self.targets[fold.test]
        outputs: Floats = self.features[fold.test[:, None], columns] @ np.atleast_2d(model.coef_).T
        outputs += model.intercept_
        if not self.classes:
            return float(np.mean((outputs[:, 0] - truth) ** 2))
        signs = np.where(truth[:, None] == model.classes_[-outputs.shape[1] :], 1, -1)
        return float(np.mean(np.maximum(1 - signs * outputs, 0) ** 2))

    def _fit(self, rows: Ints, columns: list[int]) -> Any:
        from sklearn.linear_model import Ridge
        from sklearn.svm import LinearSVC

        model = LinearSVC(dual=False) if self.classes else Ridge()
        weights = None if self.weights is None else self.weights[rows]
        return model.fit(self.features[rows[:, None], columns], self.targets[rows], weights)
