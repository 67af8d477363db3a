"""Ridge and logistic regression."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from pydantic import PositiveFloat

from outsample.core.arrays import Floats
from outsample.core.samples import Samples
from outsample.models.base import Learner, importance_table, over_all_classes
from outsample.models.storing import read_json
from outsample.transforms import Scaler


class Linear(Learner):
    """Ridge regression for values and logistic regression for classes, on standardised features."""

    libraries = ("sklearn.linear_model",)

    kind: Literal["linear"] = "linear"
    penalty: PositiveFloat = 1.0
    """The weight of the L2 penalty."""

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> "Line":
        from sklearn.linear_model import LogisticRegression, Ridge

        classes = bool(train.classes)
        estimator = LogisticRegression(C=1 / self.penalty) if classes else Ridge(self.penalty)
        features = train.features
        scaler = Scaler.fit(features)
        estimator.fit(scaler.apply(features), train.targets, train.weights)
        slopes, intercepts = np.atleast_2d(estimator.coef_), np.ravel(estimator.intercept_)
        seen = estimator.classes_.tolist() if classes else []
        if len(seen) == 2:  # One line gives the odds of the second class against the first.
            slopes, intercepts = np.vstack([0 * slopes, slopes]), np.append(0, intercepts)
        return Line(train.names, scaler, slopes, intercepts, seen)

    def _load(self, folder: Path, trust: Collection[str]) -> "Line":
        stored = read_json(folder / "linear.json")
        names, lines = tuple(stored["names"]), len(stored["seen"]) or 1
        slopes = np.array(stored["slopes"], float).reshape(lines, len(names))
        intercepts = np.array(stored["intercepts"], float).reshape(lines)
        scaler = Scaler.stored(stored["scaler"], len(names))
        return Line(names, scaler, slopes, intercepts, stored["seen"])


@dataclass(frozen=True)
class Line:
    """One line for an amount, or one for each class that training saw."""

    names: tuple[str, ...]
    scaler: Scaler
    slopes: Floats
    intercepts: Floats
    seen: list[int]

    def forecast(self, samples: Samples) -> Floats:
        from scipy.special import softmax

        values: Floats = self.scaler.apply(samples.features) @ self.slopes.T + self.intercepts
        if not self.seen:
            return values[:, 0]
        return over_all_classes(softmax(values, axis=1), self.seen, samples)

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"importance": importance_table(self.names, np.abs(self.slopes).sum(axis=0))}

    def save(self, folder: Path) -> None:
        text = json.dumps(asdict(self), default=np.ndarray.tolist, indent=2)
        (folder / "linear.json").write_text(text, encoding="utf-8")
