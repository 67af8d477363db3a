"""Forecast scores beside those of a naive forecast. They never decide the verdict."""

from collections.abc import Mapping

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.forecast import ForecastKind
from outsample.evidence.classes import Classified

Scores = dict[str, dict[str, float | None]]


def score_amounts(kind: ForecastKind, label: Floats, forecast: Floats) -> Scores:
    """Each score that suits a return or a position, beside that of a forecast of no change."""
    if not len(label):
        return {}
    model = _side_scores(label, forecast)
    baseline: dict[str, float | None] = {"correlation": 0.0}
    if len(moves := label[label != 0]):
        baseline["hit_rate"] = float(np.mean(moves > 0))  # of always calling a rise
    if kind == "value":
        return score_errors(label, forecast, 0 * label) | _paired(model, baseline)
    return _paired(model, baseline)


def score_errors(label: Floats, forecast: Floats, naive: Floats) -> Scores:
    return _paired(errors(label, forecast), errors(label, naive))


def score_classes(model: Classified, naive: Classified) -> Scores:
    # A forecast that is the same for every row of a fold ranks nothing.
    return _paired(model.scores(), naive.scores() | {"auc": 0.5})


def correlation(a: Floats, b: Floats) -> float | None:
    """Pearson's, or None where either side is constant."""
    if len(a) < 2 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return None
    a, b = a - a.mean(), b - b.mean()
    return float(np.clip(a @ b / np.sqrt(a @ a) / np.sqrt(b @ b), -1, 1))


def errors(label: Floats, forecast: Floats) -> dict[str, float]:
    error = label - forecast
    return {"rmse": float(np.sqrt(np.mean(error**2))), "mae": float(np.mean(np.abs(error)))}


def _side_scores(label: Floats, forecast: Floats) -> dict[str, float | None]:
    agreement = np.sign(label) * np.sign(forecast)
    calls = agreement[agreement != 0]
    return {
        "correlation": correlation(label, forecast),
        "hit_rate": float(np.mean(calls > 0)) if len(calls) else None,
    }


def _paired(model: Mapping[str, float | None], baseline: Mapping[str, float | None]) -> Scores:
    return {name: {"model": model[name], "baseline": baseline.get(name)} for name in model}
