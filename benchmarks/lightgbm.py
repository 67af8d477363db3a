"""The whole `crypto-lightgbm` study, from file to report, beside the usual notebook's recipe.

The recipe makes its features in pandas, bins a new Dataset for each asset and fold, and scores both
sets with a Python metric every round. It stops at out-of-fold forecasts, with no backtest, final
fit or report. Both sides have the same parameters and may use every core.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from scipy.signal import lfilter

from benchmarks import Timing
from outsample import Study
from outsample.data import Simulated
from outsample.models.lightgbm import PASSED

SYMBOLS = 14
FULL = 30_000, {"model.rounds": 100}
QUICK = 8000, {"model.rounds": 30, "split.folds": 3, "split.gap": 300, "label.window": 300}


def _led_bars(minutes: int) -> pl.DataFrame:
    """Every other coin follows the first one's past hour, half of them in reverse."""
    market = Simulated(
        symbols=SYMBOLS, periods=minutes, every="1m", weekdays=False, volatility=2, correlation=0.3
    )
    bars = market.bars()
    leader = np.log(bars["close"].to_numpy()[:minutes])
    hour = lfilter(np.append(0, np.ones(60)), 1, np.diff(leader, prepend=leader[0]))
    follows = np.append(0, (-1) ** np.arange(SYMBOLS - 1))
    factor = np.exp(0.02 * np.outer(follows, hour.cumsum())).ravel()
    return bars.with_columns(pl.col("open", "high", "low", "close") * factor)


def _features(closes: pd.DataFrame, lags: tuple[int, ...]) -> pd.DataFrame:
    parts = []
    for lag in lags:
        for before in (closes.rolling(lag).mean(), closes.shift(lag)):
            own = np.log(closes / before)
            mean = own.mean(axis=1)
            parts += [own, mean, own.sub(mean, axis=0)]
    return pd.concat(parts, axis=1, ignore_index=True).add_prefix("f")


def _targets(closes: pd.DataFrame, window: int) -> pd.DataFrame:
    returns = closes.shift(-16) / closes.shift(-1) - 1
    market = returns.mean(axis=1)
    products = returns.mul(market, axis=0).rolling(window).mean()
    beta = products.div((market**2).rolling(window).mean(), axis=0).fillna(0)
    return returns - beta.mul(market, axis=0)


def _correlation(forecast: np.ndarray, data: lightgbm.Dataset) -> tuple[str, float, bool]:
    return "correlation", np.corrcoef(forecast, data.get_label())[0, 1], True


def _recipe(path: Path, study: Study) -> float:
    """Its out-of-fold correlation."""
    (feature,), model, gap = study.features, study.model, study.split.gap
    closes = pd.read_parquet(path).pivot(index="time", columns="symbol", values="close")
    features = _features(closes.ffill(limit=feature.carry), feature.lags)
    targets = _targets(closes, study.label.window)
    usable = features.notna().all(axis=1) & targets.notna().all(axis=1)
    features, targets = features[usable], targets[usable]
    own = model.model_dump(include={"objective", *PASSED})
    params = own | model.params | {"bagging_freq": 1, "metric": "None", "verbosity": -1}
    rows, forecasts = np.arange(len(features)), targets * np.nan
    for symbol in targets:
        for test in np.array_split(rows, study.split.folds):
            train = rows[(rows < test[0] - gap) | (rows > test[-1] + gap)]
            sets = [
                lightgbm.Dataset(features.iloc[part], targets[symbol].iloc[part])
                for part in (train, test)
            ]
            stop = lightgbm.early_stopping(model.patience, verbose=False)
            booster = lightgbm.train(
                params, sets[0], model.rounds, sets, feval=_correlation, callbacks=[stop]
            )
            forecasts.loc[targets.index[test], symbol] = booster.predict(features.iloc[test])
    return np.corrcoef(forecasts.to_numpy().ravel(), targets.to_numpy().ravel())[0, 1]


def run(quick: bool) -> list[Timing]:
    minutes, changes = QUICK if quick else FULL
    with TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "bars.parquet"
        _led_bars(minutes).write_parquet(path)
        study = Study.load("crypto-lightgbm", data=path, changes=changes)
        places = {"OUTSAMPLE_CACHE": folder / "cache", "OUTSAMPLE_LEDGER": folder / "ledger"}
        with patch.dict(os.environ, {key: str(place) for key, place in places.items()}):
            small = _led_bars(1200).filter(pl.col("symbol").rank("dense") <= 3)
            warm_up = {"model": "linear", "split": "holdout", "label.window": 100, "data": {}}
            # Compiles the loops.
            Study.load("crypto-lightgbm", changes=warm_up).run(
                small, out=folder / "small", cache=False
            )
            started = perf_counter()
            summary = study.run(out=folder / "run", cache=False).summary
            ours_s = perf_counter() - started
        started = perf_counter()
        peer = _recipe(path, study)
        peer_s = perf_counter() - started

    ours = summary["forecast"]["scores"]["correlation"]["model"]
    result = f"Correlation {ours:.3f} in {ours_s:.1f} s; the recipe's {peer:.3f} in {peer_s:.1f} s."
    print(result, file=sys.stderr)
    # The recipe's is flattered by stopping on the rows that it scores.
    assert ours > max(0.1, 0.85 * peer), result
    return [Timing("lightgbm", "pandas and LightGBM", ours_s, peer_s)]
