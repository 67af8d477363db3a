import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markets import simulated

from outsample import Study
from outsample.labels import ForwardReturn
from outsample.labels.weights import Age, TValue, Uniqueness, average_uniqueness, weigh_rows


def uniqueness(spans):
    return average_uniqueness(*np.array(spans).T).tolist()


def test_worked_uniqueness():
    assert uniqueness([(1, 4), (2, 5)]) == pytest.approx([5 / 8, 5 / 8])
    assert uniqueness([(0, 2), (2, 3), (4, 5)]) == pytest.approx([5 / 6, 3 / 4, 1])


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)), min_size=1))
def test_uniqueness_matches_the_full_matrix(rows):
    spans = [(first, first + length) for first, length in rows]
    alive = np.array([[first <= bar <= last for bar in range(40)] for first, last in spans])
    expected = [np.mean(1 / alive.sum(axis=0)[own]) for own in alive]
    assert uniqueness(spans) == pytest.approx(expected)


def test_a_million_labels_need_no_matrix():
    first = np.arange(1_000_000)
    assert average_uniqueness(first, first + 99)[500_000] == pytest.approx(0.01)


def test_symbols_do_not_share_bars():
    labels = ForwardReturn(horizon=3).compute(simulated(40, symbols=2))
    weights = Uniqueness().compute(labels.drop_nulls(), labels)
    assert (weights[20], weights[57]) == pytest.approx((0.25, 0.25))


def test_weights_multiply_and_read_only_their_own_rows():
    labels = ForwardReturn().compute(simulated(5, weekdays=False))
    labels = labels.with_columns(t=pl.Series([-2.0, 4, 4, 1e9, 1e9]))
    weights = weigh_rows([TValue(), Age(oldest=0.5)], labels, np.arange(3))
    assert weights == pytest.approx(np.array([1, 3, 4]) * 3 / 8)


@pytest.mark.parametrize("model", ["linear", "lightgbm"])
def test_age_lets_a_model_follow_a_market_that_has_turned(model):
    bars = simulated(2000, edge=6).with_columns(
        signal=pl.when(pl.int_range(2000) < 600).then(-pl.col("signal")).otherwise("signal")
    )
    steps = {"features": [{"kind": "columns", "names": ["signal"]}], "label": {"horizon": 1}}
    steps |= {"model": model, "split": {"kind": "holdout", "test": 0.4}}
    plain, aged = (
        Study(**steps, weights=weights).run(bars).summary["forecast"]["scores"]["rmse"]["model"]
        for weights in ([], {"kind": "age", "oldest": 0})
    )
    assert aged < plain
