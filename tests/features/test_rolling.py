import numpy as np
import polars as pl
import pytest
import talib
from markets import of_closes, simulated
from numpy.lib.stride_tricks import sliding_window_view
from polars.testing import assert_frame_equal

from outsample import Study
from outsample.features import Deviation, Indicator, Relative, Ulcer, VolumeChange, compute_features

BOTH = ("close", "volume")
ALL = [Ulcer(), VolumeChange(), Deviation(names=BOTH), Relative(names=BOTH)]


def test_ulcer_follows_its_definition():
    bars = simulated(90)
    close = bars["close"].to_numpy()
    falls = 100 * (close[14:] / sliding_window_view(close, 15).max(axis=1) - 1)
    ours = Ulcer(period=15).compute(bars)["ulcer_15"]
    assert ours.null_count() == 28
    np.testing.assert_allclose(ours[28:], np.sqrt(sliding_window_view(falls**2, 15).mean(axis=1)))


def test_windows_match_numpy_at_large_prices_and_after_a_spike():
    closes = 5e6 + np.random.default_rng(1).normal(size=200).cumsum()
    closes[50], closes[100:140] = 5e8, 5e6 + 0.1
    windows, bars = sliding_window_view(closes, 20), of_closes(closes)
    deviation = Deviation().compute(bars)["deviation_close_20"]
    np.testing.assert_allclose(deviation[19:], windows.std(axis=1, ddof=1), rtol=1e-6, atol=1e-8)
    relative = Relative().compute(bars)["relative_close_20"]
    np.testing.assert_allclose(relative[19:], closes[19:] / windows.mean(axis=1) - 1, atol=1e-12)


def test_volumes_of_zero_give_null_and_never_infinity():
    bars = of_closes([1] * 7, volume=[1e9 / 3, 0.7, 0, 0, 0, 4, 2])
    assert VolumeChange(lags=[1]).compute(bars).to_series()[2:].to_list() == [-1, *[None] * 3, -0.5]
    relative = Relative(names=["volume"], period=2).compute(bars).to_series()
    assert relative[2:6].to_list() == [-1, None, None, 1]


@pytest.mark.parametrize("kind", [Deviation, Relative])
@pytest.mark.parametrize("gap", [None, np.nan, np.inf])
def test_a_window_steps_over_a_gap(kind, gap):
    values, feature = [1.0, 4.0, 2.0, 8.0, 5.0, 7.0], kind(names=["x"], period=3)
    whole = feature.compute(of_closes([1] * 6, x=values)).to_series().to_list()
    holed = feature.compute(of_closes([1] * 7, x=[*values[:3], gap, *values[3:]]))
    assert holed.to_series().to_list() == [*whole[:3], None, *whole[3:]]


def test_windows_never_cross_symbols():
    bars = simulated(50, symbols=3)
    apart = [compute_features(ALL, own) for own in bars.partition_by("symbol")]
    assert_frame_equal(compute_features(ALL, bars), pl.concat(apart))


def test_a_window_over_a_column_that_knows_the_future_is_a_leak():
    bars = simulated(400).with_columns(
        tomorrow=pl.col("close").shift(-1) / pl.col("open").shift(-1)
    )
    study = Study(features=[Relative(names=["tomorrow"])], model="linear")
    assert len(study.audit(bars)) == 1


def test_an_indicator_gives_one_output_alone():
    bars = simulated(80)
    ours = Indicator(name="macd", output="macdhist").compute(bars)
    assert ours.columns == ["macd_macdhist"]
    np.testing.assert_array_equal(ours.to_series(), talib.MACD(bars["close"].to_numpy())[2])
    with pytest.raises(ValueError, match="Did you mean 'macdhist'"):
        Indicator(name="macd", output="macd_hist")


def test_an_indicator_too_large_for_a_model_is_null():
    values = compute_features([Indicator(name="exp")], of_closes([0, 100, 1000])).to_series()
    assert values.to_list() == [1, None, None]


def test_a_column_with_no_values_gives_nulls():
    features = compute_features(
        [Deviation(names=["x"]), Relative(names=["x"])], of_closes([1, 2], x=None)
    )
    assert features.null_count().row(0) == (2, 2)
