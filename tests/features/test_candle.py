import numpy as np
import pytest
from markets import of_closes, simulated

from outsample import Study
from outsample.features import OpenToClose, Outside, Range, compute_features


def test_shapes_match_their_formulas():
    bars = simulated(50, symbols=2)
    np.testing.assert_allclose(Range().compute(bars)["range"], bars["high"] / bars["low"] - 1)
    ours = OpenToClose().compute(bars)["open_to_close"]
    np.testing.assert_allclose(ours, bars["close"] / bars["open"] - 1)


def test_negative_prices_keep_the_sign_and_zero_gives_null():
    bars = of_closes([-5, 4, 0, -37], open=[-10, 0, 2, 10])
    expected = [[0.5, 0.5], [np.nan, np.nan], [np.nan, -1], [47 / 37, -4.7]]
    np.testing.assert_allclose(compute_features([Range(), OpenToClose()], bars), expected, 1e-6)


def test_each_outside_ticker_gives_the_shapes_that_it_has_the_prices_for():
    other = simulated(60, seed=3)
    other.write_csv("other.csv")
    series = [
        {"path": "other.csv", "name": "all", "columns": ["open", "high", "low", "close"]},
        {"path": "other.csv", "name": "ends", "columns": ["high", "low", "open"]},
        {"path": "other.csv", "name": "gap_open"},
    ]
    bars = Study(data={"calendar": "24/5", "series": series}).data.load(simulated(60)).bars
    ours = compute_features([Outside(form="range"), Outside(form="open_to_close")], bars)
    assert ours.columns == ["outside_all_range", "outside_ends_range", "outside_all_open_to_close"]
    expected = compute_features([Range(), Range(), OpenToClose()], other)
    np.testing.assert_array_equal(ours, expected)


def test_a_shape_that_no_series_has_the_prices_for_is_refused():
    with pytest.raises(ValueError, match=r"columns: \[low, high\]"):
        Study(data={"series": [{"path": "other.csv"}]}, features=[Outside(form="range")])
