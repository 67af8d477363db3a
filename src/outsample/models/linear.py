"""Ridge and logistic regression."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from pydantic import PositiveFloat

from outsample.core.arrays import Floats
from outsample.core.samples import Samples
from outsample.models.base import Learner, importance_table
from outsample.transforms import Scaler


class Linear(Learner):
    """Ridge regression for values and logistic regression for classes, on standardised features."""

    kind: Literal["linear"] = "linear"
    penalty: PositiveFloat = 1.0
    """The weight of the L2 penalty."""

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> "Line":
        from sklearn.linear_model import LogisticRegression, Ridge

        classes = train.kind == "probability"
        estimator = LogisticRegression(C=1 / self.penalty) if classes else Ridge(self.penalty)
        features = train.features
        scaler = Scaler.fit(features)
        estimator.fit(scaler.apply(features), train.labels)
        slopes, intercept = np.ravel(estimator.coef_), np.ravel(estimator.intercept_).item()
        return Line(train.names, scaler, slopes, intercept, logistic=classes)


@dataclass(frozen=True)
class Line:
    names: tuple[str, ...]
    scaler: Scaler
    slopes: Floats
    intercept: float
    logistic: bool

    def forecast(self, samples: Samples) -> Floats:
        from scipy.special import expit

        values: Floats = self.scaler.apply(samples.features) @ self.slopes + self.intercept
        return expit(values) if self.logistic else values

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"importance": importance_table(self.names, self.slopes)}

    def save(self, folder: Path) -> None:
        text = json.dumps(asdict(self), default=np.ndarray.tolist, indent=2)
        (folder / "linear.json").write_text(text, encoding="utf-8")
