import numpy as np
import pytest

from outsample.evidence.scores import score_amounts


def test_value_scores_stand_beside_a_forecast_of_zero():
    scores = score_amounts("value", np.array([3.0, -4.0]), np.array([2.0, 1.0]))
    assert scores["rmse"] == pytest.approx({"model": 13**0.5, "baseline": 12.5**0.5})
    assert scores["mae"] == {"model": 3, "baseline": 3.5}
    assert scores["hit_rate"]["model"] == 0.5


def test_a_constant_forecast_has_no_correlation():
    scores = score_amounts("position", np.array([1.0, 2.0]), np.ones(2))
    assert scores["correlation"]["model"] is None
