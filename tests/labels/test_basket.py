from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from baskets import by_bar, closes_of, fourteen_pairs, ragged, target_and_beta
from markets import of_closes, simulated
from polars.testing import assert_frame_equal

from outsample.core.errors import InputError
from outsample.labels import Column, ResidualReturn

SHORT = {"horizon": 3, "window": 30}


def test_the_residual_and_its_known_beta_agree_with_pandas():
    bars, weights = ragged(), np.arange(1, 5)
    closes, labels = closes_of(bars), ResidualReturn(**SHORT).compute(bars)
    target, beta = target_and_beta(closes, weights, **SHORT)
    np.testing.assert_allclose(labels["label"], by_bar(target, bars), atol=1e-14)
    listed = closes.ffill().notna() @ weights / weights.sum()
    known = by_bar(beta.shift(4).fillna(0).mul(listed, axis=0), bars)
    np.testing.assert_allclose(labels["beta"], known, atol=1e-6)
    assert 0.5 < np.mean(known != 0) < 1


def test_the_residual_agrees_with_pandas_on_real_pairs(market_data):
    bars = fourteen_pairs(market_data)
    target, _ = target_and_beta(closes_of(bars), np.ones(14), 15, 3750)
    labels = ResidualReturn().compute(bars)["label"]
    np.testing.assert_allclose(labels, by_bar(target, bars), atol=1e-13)


def test_the_contest_has_one_empty_row_before_its_first():
    bars = simulated(50, symbols=2, every="1m", start="2018-01-01 00:01")
    closes = closes_of(bars)
    closes = closes.reindex(closes.index.insert(0, closes.index[0] - pd.Timedelta(minutes=1)))
    target, _ = target_and_beta(closes, np.ones(2), **SHORT)
    labels = ResidualReturn(**SHORT).compute(bars)["label"]
    np.testing.assert_allclose(labels, by_bar(target, bars), atol=1e-14)


@pytest.mark.parametrize(
    "label", [ResidualReturn(**SHORT), Column(name="signal", hedged=True, **SHORT)]
)
def test_a_label_appears_at_known_at_and_later_bars_change_nothing(label):
    bars = ragged(300, gaps=0.01).with_columns(signal=pl.col("volume"))
    whole = label.compute(bars)
    for cut in bars["end"].unique().sort()[5::23]:
        known = pl.when(pl.col("known_at") <= cut).then(pl.col("label", "known_at"))
        expected = whole.filter(pl.col("end") <= cut).with_columns(known)
        assert_frame_equal(label.compute(bars.filter(pl.col("end") <= cut)), expected)


def test_a_column_is_known_on_the_basket_s_clock_or_the_symbol_s():
    full = of_closes([1] * 6, Target=[0.1, None, 0.3, 0.4, 0.5, 0.6])
    bars = pl.concat([full, full[[0, 3, 4, 5]].with_columns(symbol=pl.lit("B"))])

    def days(**options):
        labels = Column(name="target", horizon=1, **options).compute(bars)
        assert labels["label"].is_null().equals(labels["known_at"].is_null())
        return ((labels["known_at"] - labels["end"]) / timedelta(days=1)).to_list()

    assert days() == [2, None, 2, 2, None, None, 2, 2, None, None]
    assert days(known_after=1, counted_on="symbol")[6:] == [3, 1, 1, None]


def test_what_makes_no_sense_is_refused():
    alone = of_closes([1, 2, 3], Target=[0.0, np.inf, 0.0])
    with pytest.raises(InputError, match=r"only A.*forward_return"):
        ResidualReturn().compute(alone)
    later = pl.duration(hours=pl.col("symbol").rank("dense"))
    with pytest.raises(InputError, match="end together"):
        ResidualReturn().compute(simulated(symbols=2).with_columns(pl.col("time", "end") + later))
    with pytest.raises(InputError, match="infinite for A at 2024-01-02"):
        Column().compute(alone)
    with pytest.raises(ValueError, match="cannot be known after 3"):
        Column(known_after=3)
    with pytest.raises(ValueError, match="known at its own bar"):
        Column(name="Close")
