from pathlib import Path

import numpy as np
import pytest
from markets import of_closes, simulated

from outsample.labels import Momentum, MovingAverage

BARS = simulated(80)
CLOSE = BARS["close"].to_pandas()


@pytest.mark.parametrize(("ahead", "shift"), [(0, 0), (3, 3), (None, 10)])
@pytest.mark.parametrize(
    ("kind", "base"), [(Momentum, CLOSE.shift(10)), (MovingAverage, CLOSE.rolling(10).mean())]
)
def test_labels_match_pandas(kind, base, ahead, shift):
    labels = kind(ahead=ahead).compute(BARS)
    np.testing.assert_array_equal(labels["label"], np.sign(CLOSE - base).shift(-shift))
    assert labels["known_at"][20] == BARS["end"][20 + shift]


def test_a_flat_stretch_is_neither_above_nor_below_its_mean():
    bars = of_closes([3e9, 0.7, *[5_000_000.1] * 30])
    assert set(MovingAverage(period=7, ahead=0).compute(bars)["label"][8:]) == {0}


@pytest.mark.parametrize("kind", ["momentum", "moving_average"])
def test_a_study_of_the_past_is_refused_with_the_remedy(kind, outsample):
    Path("study.yaml").write_text(f"data: a.csv\nlabel: {{kind: {kind}, ahead: 0}}")
    code, _, error = outsample("run study.yaml")
    assert code == 2
    assert "study.yaml" in error
    assert "Set label.ahead to 10" in " ".join(error.split())
