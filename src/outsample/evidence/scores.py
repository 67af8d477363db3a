"""Forecast scores beside those of a naive forecast. They never decide the verdict."""

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats
from outsample.core.forecast import ForecastKind

Scores = dict[str, dict[str, float | None]]


def naive_forecast(kind: ForecastKind, training_labels: Floats) -> float:
    """No change for returns; for classes, how often the training rows rose."""
    rate = kind == "probability" and len(training_labels)
    return float(np.mean(training_labels > 0)) if rate else 0.5 * (kind == "probability")


def score_forecasts(kind: ForecastKind, label: Floats, forecast: Floats, naive: Floats) -> Scores:
    """Each score that suits the kind, for the model and for the baseline."""
    if not len(label):
        return {}
    if kind == "probability":
        model, baseline = _class_scores(label > 0, forecast), _class_scores(label > 0, naive)
        baseline["auc"] = 0.5  # a forecast that is the same for every row of a fold ranks nothing
    else:
        model, baseline = _side_scores(label, forecast), {"correlation": 0.0}
        if len(moves := label[label != 0]):
            baseline["hit_rate"] = float(np.mean(moves > 0))  # of always calling a rise
        if kind == "value":
            model, baseline = _errors(label, forecast) | model, _errors(label, naive) | baseline
    return {name: {"model": model[name], "baseline": baseline.get(name)} for name in model}


def correlation(a: Floats, b: Floats) -> float | None:
    """Pearson's, or None where either side is constant."""
    if len(a) < 2 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return None
    return float(np.corrcoef(a, b)[0, 1])


def _errors(label: Floats, forecast: Floats) -> dict[str, float | None]:
    error = label - forecast
    return {"rmse": float(np.sqrt(np.mean(error**2))), "mae": float(np.mean(np.abs(error)))}


def _side_scores(label: Floats, forecast: Floats) -> dict[str, float | None]:
    agreement = np.sign(label) * np.sign(forecast)
    calls = agreement[agreement != 0]
    return {
        "correlation": correlation(label, forecast),
        "hit_rate": float(np.mean(calls > 0)) if len(calls) else None,
    }


def _class_scores(rose: Flags, probability: Floats) -> dict[str, float | None]:
    of_outcome = np.where(rose, probability, 1 - probability)
    return {
        "accuracy": float(np.mean((probability > 0.5) == rose)),
        "auc": _auc(rose, probability),
        "log_loss": float(-np.mean(np.log(np.maximum(of_outcome, np.finfo(float).eps)))),
        "brier": float(np.mean((1 - of_outcome) ** 2)),
    }


def _auc(rose: Flags, probability: Floats) -> float | None:
    rises, falls = int(rose.sum()), int((~rose).sum())
    if not rises or not falls:
        return None
    ranks = pl.Series(probability).rank().to_numpy()
    return float((ranks[rose].sum() - rises * (rises + 1) / 2) / (rises * falls))
