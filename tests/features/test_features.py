import numpy as np
import polars as pl
import pytest
import talib
from markets import of_closes, simulated
from polars.testing import assert_frame_equal

from outsample import InputError
from outsample.features import Columns, Indicator, Python, Returns, compute_features


def test_returns_match_pandas_and_never_cross_symbols():
    bars = simulated(60, symbols=3)
    expected = bars.to_pandas().groupby("symbol")["close"].pct_change(5)
    ours = Returns(lags=[5]).compute(bars.to_pandas())["return_5"]
    np.testing.assert_allclose(ours.to_numpy(), expected)
    assert ours.null_count() == 15


def test_a_rise_from_a_negative_price_is_positive_and_from_zero_is_null():
    returns = Returns(lags=[1]).compute(of_closes([-10, -5, 0, 4])).to_series()
    assert returns.to_list() == [None, 0.5, 1.0, None]


def test_indicator_matches_talib():
    bars = simulated(100)
    ours = Indicator(name="MACD", params={"fastperiod": 10}).compute(bars)
    assert ours.columns == ["macd_10_macd", "macd_10_macdsignal", "macd_10_macdhist"]
    np.testing.assert_array_equal(ours.to_numpy().T, talib.MACD(bars["close"].to_numpy(), 10))


def test_warm_up_is_null_not_zero():
    bars = simulated(17)
    assert Indicator(name="adx", period=14).compute(bars).to_series().null_count() == 17
    assert Indicator(name="atr", period=14).compute(bars).to_series().null_count() == 14
    assert Indicator(name="cdldoji").compute(bars).to_series().null_count() == 10


@pytest.mark.parametrize("name", ["sma", "rsi"])
def test_indicator_recovers_after_a_gap(name):
    bars = simulated(100).with_columns(x=pl.when(pl.int_range(100) != 40).then("close"))
    ours = Indicator(name=name, period=5, column="x").compute(bars).to_series()
    unbroken = getattr(talib, name.upper())(bars["x"].drop_nulls().to_numpy(), 5)
    assert ours[40] is None
    np.testing.assert_allclose(ours[41:], unbroken[40:])


def test_no_talib_function_reads_a_later_bar():
    bars = simulated(400).with_columns(periods=pl.lit(5.0))
    for name in talib.get_functions():
        indicator = Indicator(name=name)
        whole = indicator.compute(bars)
        for cut in (60, 217, 333):
            assert_frame_equal(indicator.compute(bars[:cut]), whole[:cut])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "rsii"}, "Did you mean 'rsi'"),
        ({"name": "macd", "period": 5}, "no parameter 'timeperiod'"),
        ({"name": "rsi", "period": 10**7}, "out of range"),
        ({"name": "rsi", "params": {"timeperiod": 2.5}}, "cannot take"),
    ],
)
def test_bad_indicator_is_refused_when_made(options, message):
    with pytest.raises(ValueError, match=message):
        Indicator(**options)


def test_columns_are_delayed_within_each_symbol():
    bars = pl.concat(
        [of_closes([1, 2], s, Funding=v) for s, v in {"A": [1, 2], "B": [3, 4]}.items()]
    )
    delayed = Columns(names=["funding"], delay=1).compute(bars)
    assert delayed["funding"].to_list() == [None, 1, None, 3]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fundng", "Did you mean 'funding'"),
        ("note", "such as 'x'"),
        ("ratio", "'ratio' is infinite for A at 2024-01-02"),
    ],
)
def test_bad_column_is_named(name, message):
    bars = of_closes([1, 2], funding=[1, 2], note=["1", "x"], ratio=[1.0, np.inf])
    with pytest.raises(InputError, match=message):
        compute_features([Columns(names=[name])], bars)


@pytest.mark.parametrize(
    "function",
    [
        lambda bars: bars["high"] - bars["low"],
        lambda bars: pl.col("high") - pl.col("low"),
        lambda bars: (bars["high"] - bars["low"]).to_numpy(),
        lambda bars: (bars["high"] - bars["low"]).to_pandas(),
        lambda bars: bars.select("time", spread=pl.col("high") - pl.col("low")).to_pandas(),
    ],
)
def test_python_feature_may_return_any_column_type(function):
    bars = simulated(20, symbols=2)
    ours = Python(function=function).compute(bars)
    np.testing.assert_array_equal(ours.to_numpy().ravel(), bars["high"] - bars["low"])


def test_python_feature_is_read_afresh_and_its_errors_name_the_line(tmp_path):
    feature, bars = Python(function="mine:spread"), of_closes([1, 2])
    (tmp_path / "mine.py").write_text("def spread(bars):\n    return bars['close']\n")
    assert feature.compute(bars)["spread"].to_list() == [1, 2]
    (tmp_path / "mine.py").write_text("def spread(bars):\n    return 1 / 0\n")
    with pytest.raises(InputError, match=r"ZeroDivisionError.*mine.py, line 2"):
        feature.compute(bars)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda bars: bars["close"][1:], "gave 2 rows for 3"),
        (lambda bars: bars.reverse(), "reordered"),
    ],
)
def test_python_feature_must_keep_the_rows(function, message):
    with pytest.raises(InputError, match=message):
        Python(function=function).compute(of_closes([1, 2, 3]))


def test_features_with_one_name_are_all_kept():
    features = [Python(function=lambda b: b["high"]), Python(function=lambda b: b["low"])]
    assert compute_features(features, of_closes([1, 2])).rows() == [(1, 1), (2, 1)]
