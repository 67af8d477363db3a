import numpy as np
import pytest
from sklearn import metrics

from outsample.evidence.scores import naive_forecast, score_forecasts


def test_class_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    probability = rng.uniform(0.1, 0.9, 500).round(1)
    label = (rng.random(500) < probability).astype(float)
    naive = np.full(500, naive_forecast("probability", np.array([1, 1, 1, 0])))
    scores = score_forecasts("probability", label, probability, naive)
    assert {name: pair["model"] for name, pair in scores.items()} == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(label, probability > 0.5),
            "auc": metrics.roc_auc_score(label, probability),
            "log_loss": metrics.log_loss(label, probability),
            "brier": metrics.brier_score_loss(label, probability),
        }
    )
    assert scores["accuracy"]["baseline"] == label.mean()


def test_value_scores_stand_beside_a_forecast_of_zero():
    label, forecast = np.array([3.0, -4.0]), np.array([2.0, 1.0])
    scores = score_forecasts("value", label, forecast, np.zeros(2))
    assert scores["rmse"] == pytest.approx({"model": 13**0.5, "baseline": 12.5**0.5})
    assert scores["mae"] == {"model": 3, "baseline": 3.5}
    assert scores["hit_rate"]["model"] == 0.5


def test_a_constant_forecast_has_no_correlation():
    scores = score_forecasts("position", np.array([1.0, 2.0]), np.ones(2), np.zeros(2))
    assert scores["correlation"]["model"] is None
