"""Fitting a scikit-learn estimator, and making a forecast of what it says."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.models.base import importance_table, over_all_classes
from outsample.models.storing import load_estimator, read_json, save_estimator
from outsample.transforms import Scaler

BATCH = 20_000  # rows forecast at once, since a kernel widens each to hundreds of columns


@dataclass(frozen=True)
class Estimated:
    names: tuple[str, ...]
    scaler: Scaler | None
    estimator: Any
    calibration: Any = None
    """Turns scores into probabilities, for a classifier that gives none."""

    @classmethod
    def fit(
        cls, estimator: Any, train: Samples, validation: Samples | None, scale: bool = True
    ) -> Self:
        fitted = cls(train.names, Scaler.fit(train.features) if scale else None, estimator)
        weights = {} if train.weights is None else {weight_argument(estimator): train.weights}
        with _running(estimator):
            estimator.fit(fitted._inputs(train), train.targets, **weights)
        if not needs_calibration(estimator):
            return fitted
        if validation is None:
            raise InputError(
                f"{type(estimator).__name__} gets its probabilities from the validation rows, and "
                "there are none. Raise split.validation, or give more data."
            )
        scores = fitted._ask(_scoring_method(estimator), validation)
        return replace(fitted, calibration=_calibrate(scores, validation))

    @classmethod
    def load(cls, folder: Path, trust: Collection[str]) -> Self:
        inputs = read_json(folder / "inputs.json")
        names = tuple(inputs["names"])
        scaler = Scaler.stored(inputs["scaler"], len(names)) if inputs["scaler"] else None
        estimator = load_estimator(folder / "estimator.skops", trust)
        if not needs_calibration(estimator):
            return cls(names, scaler, estimator)
        return cls(names, scaler, estimator, load_estimator(folder / "calibration.skops"))

    def forecast(self, samples: Samples) -> Floats:
        if not samples.classes:
            return self._ask("predict", samples)[:, 0]
        if self.calibration is None:
            probabilities = self._ask("predict_proba", samples)
            return over_all_classes(probabilities, self.estimator.classes_, samples)
        scores = self._ask(_scoring_method(self.estimator), samples)
        return np.asarray(self.calibration.predict_proba(scores))

    def tables(self) -> dict[str, pl.DataFrame]:
        inner = getattr(self.estimator, "regressor_", self.estimator)
        # Slopes can be compared only where the features share a scale.
        slopes = getattr(inner, "coef_", None) if self.scaler else None
        weights = np.asarray(getattr(inner, "feature_importances_", slopes))
        if weights.shape[-1:] != (len(self.names),):
            return {}
        sizes = np.abs(np.atleast_2d(weights)).sum(axis=0)
        return {"importance": importance_table(self.names, sizes)}

    def save(self, folder: Path) -> None:
        with _running(self.estimator):
            save_estimator(self.estimator, folder / "estimator.skops")
        if self.calibration is not None:
            save_estimator(self.calibration, folder / "calibration.skops")
        inputs = {"names": self.names, "scaler": asdict(self.scaler) if self.scaler else None}
        text = json.dumps(inputs, default=np.ndarray.tolist, indent=2)
        (folder / "inputs.json").write_text(text, encoding="utf-8")

    def _inputs(self, samples: Samples) -> Floats:
        return self.scaler.apply(samples.features) if self.scaler else samples.features

    def _ask(self, method: str, samples: Samples) -> Floats:
        """A row of answers for each sample."""
        batches = np.split(samples.rows, range(BATCH, len(samples), BATCH))
        with _running(self.estimator):
            ask = getattr(self.estimator, method)
            parts = [ask(self._inputs(samples.at(rows))) for rows in batches]
            answers = np.concatenate(parts).astype(np.float64).reshape(len(samples), -1)
            if not np.isfinite(answers).all():
                raise ValueError("it gave a forecast that is not a finite number")
        return answers


def needs_calibration(estimator: Any) -> bool:
    from sklearn.base import is_classifier

    return is_classifier(estimator) and not hasattr(estimator, "predict_proba")


def weight_argument(estimator: Any) -> str:
    """The name by which its `fit` takes sample weights."""
    from sklearn.utils.validation import has_fit_parameter

    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if steps := getattr(estimator, "steps", None):
        name, last = steps[-1]
        return f"{name}__{weight_argument(last)}"
    for wrapped in ("regressor", "estimator"):
        if (inner := getattr(estimator, wrapped, None)) is not None:
            return weight_argument(inner)
    raise InputError(
        f"{type(estimator).__name__} takes no sample weights. "
        "Remove 'weights', or choose another estimator."
    )


def _scoring_method(estimator: Any) -> str:
    return "decision_function" if hasattr(estimator, "decision_function") else "predict"


def _calibrate(scores: Floats, validation: Samples) -> Any:
    """Platt's method: a logistic regression of the classes on scores that the fit has not seen."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # One made-up row of each class at the mean score, so that a short tail rules none out.
    classes = np.arange(len(validation.classes))
    weights = np.ones(len(validation)) if validation.weights is None else validation.weights
    return make_pipeline(StandardScaler(), LogisticRegression()).fit(
        np.vstack([scores, np.tile(scores.mean(axis=0), (len(classes), 1))]),
        np.append(validation.targets, classes),
        logisticregression__sample_weight=np.append(weights, np.ones(len(classes))),
    )


@cache
def _thread_pools(module: str) -> Any:
    """Finding them takes longer than a small forecast. Each module may have loaded more."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _running(estimator: Any) -> Iterator[None]:
    """On one thread, since sums split over several round differently."""
    try:
        with _thread_pools(type(estimator).__module__).limit(limits=1):
            yield
    except OSError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"The model {type(estimator).__name__} failed: {type(error).__name__}: {cause}. "
            "Change its options, or choose another."
        ) from error
