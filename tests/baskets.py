"""Baskets for tests, and the plain pandas versions of what is made from them."""

import numpy as np
import polars as pl
from markets import simulated

from outsample import read_bars


def ragged(periods=1500, symbols=4, gaps=0.002):
    """Weighted symbols with gaps. The second lists late, the third halts and the last stops."""
    bars = simulated(periods, symbols=symbols, gaps=gaps, correlation=0.5, every="1h")
    number = pl.col("symbol").rank("dense")
    share = pl.col("end").rank("dense") / periods
    absent = (
        ((number == 2) & (share < 0.7))
        | ((number == 3) & share.is_between(0.3, 0.4))
        | ((number == 4) & (share > 0.85))
    )
    return bars.with_columns(basket_weight=number.cast(pl.Float64)).filter(~absent)


def fourteen_pairs(market_data):
    """Two weeks of minutes, with an exchange's halt in them."""
    bars = read_bars(market_data / "multi_asset" / "binance_14pairs_1m_2021-04_2021-05.csv.gz")
    return bars.filter(pl.col("time") < pl.col("time").min() + pl.duration(days=14))


def closes_of(bars):
    return pandas_of(bars).pivot(index="end", columns="symbol", values="close")


def pandas_of(bars):
    import pandas as pd

    return pd.DataFrame({name: bars[name].to_numpy() for name in ("symbol", "end", "close")})


def by_bar(wide, bars):
    """A table of moments by symbols, as one value for each bar."""
    rows = pandas_of(bars)
    return wide.to_numpy()[wide.index.get_indexer(rows.end), wide.columns.get_indexer(rows.symbol)]


def measures_of(bars, lags, carry):
    closes = closes_of(bars).ffill(limit=carry)
    for lag in lags:
        yield f"log_to_mean_{lag}", np.log(closes / closes.rolling(lag).mean())
        yield f"log_return_{lag}", np.log(closes / closes.shift(lag))


def target_and_beta(closes, weights, horizon, window):
    returns = closes.shift(-horizon - 1) / closes.shift(-1) - 1
    market = (returns.fillna(0) * weights).sum(axis=1) / sum(weights)
    joint = returns.mul(market, axis=0).rolling(window).mean()
    beta = joint.div((market**2).rolling(window).mean(), axis=0)
    beta = beta.replace([np.inf, -np.inf], np.nan).fillna(0)
    return returns - beta.mul(market, axis=0), beta
