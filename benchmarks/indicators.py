"""The 23 features of a trend classifier on 100,000 bars, from a frame to a frame."""

from time import perf_counter

import numpy as np
import pandas as pd
from ta import momentum, trend, volatility, volume

from benchmarks import Timing, best_time
from outsample.data import Simulated
from outsample.features import Deviation, Indicator, Returns, Ulcer, VolumeChange, compute_features

LAGS = (5, 10, 20)
FEATURES = [
    Indicator(name="cmf", period=20),
    Indicator(name="efi", period=15),
    Indicator(name="mfi", period=15),
    Indicator(name="emv", period=15, params={"volumedivisor": 1e8}),
    Indicator(name="pvt"),
    Indicator(name="atr", period=10),
    Ulcer(period=15),
    Indicator(name="macd", params={"fastperiod": 10, "slowperiod": 25}, output="macdhist"),
    Indicator(name="adx", period=15),
    Indicator(name="trix", period=15),
    Indicator(name="massi", params={"fastperiod": 10, "slowperiod": 25}),
    Indicator(name="dpo", period=20),
    Indicator(name="aroonosc", period=20),
    Indicator(name="rsi", period=15),
    Indicator(name="willr", period=15),
    Returns(lags=LAGS),
    VolumeChange(lags=LAGS),
    Deviation(names=("close", "volume"), period=30),
]


def _with_ta(bars: pd.DataFrame) -> pd.DataFrame:
    high, low, close, traded = (bars[name] for name in ("high", "low", "close", "volume"))
    columns = [
        volume.chaikin_money_flow(high, low, close, traded, 20),
        volume.force_index(close, traded, 15),
        volume.money_flow_index(high, low, close, traded, 15),
        volume.sma_ease_of_movement(high, low, traded, 15),
        volume.volume_price_trend(close, traded),
        volatility.average_true_range(high, low, close, 10),
        volatility.ulcer_index(close, 15),
        trend.macd_diff(close, 25, 10, 9),
        trend.adx(high, low, close, 15),
        trend.trix(close, 15),
        trend.mass_index(high, low, 10, 25),
        trend.dpo(close, 20),
        trend.AroonIndicator(high, low, 20).aroon_indicator(),
        momentum.rsi(close, 15),
        momentum.williams_r(high, low, close, 15),
        *(close.pct_change(lag) for lag in LAGS),
        *(traded.pct_change(lag) for lag in LAGS),
        close.rolling(30).std(),
        traded.rolling(30).std(),
    ]
    return pd.concat(columns, axis=1, ignore_index=True)


def run(quick: bool) -> list[Timing]:
    bars = Simulated(periods=10_000 if quick else 100_000, every="1m").bars()
    frame = bars.to_pandas()

    started = perf_counter()  # The peer is too slow to repeat.
    theirs = _with_ta(frame)
    peer_s = perf_counter() - started

    settled = 1000  # The two start their moving averages differently.
    for ours, peer in zip(compute_features(FEATURES, bars), theirs.to_numpy().T, strict=True):
        tolerance = {"rtol": 1e-4, "atol": 1e-5 * np.nanstd(peer)}
        np.testing.assert_allclose(ours[settled:], peer[settled:], err_msg=ours.name, **tolerance)
    ours_s = best_time(lambda: compute_features(FEATURES, bars))
    return [Timing("indicators", "ta", ours_s, peer_s)]
