from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markets import of_closes, simulated
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from outsample import InputError
from outsample.labels import ForwardReturn
from outsample.splits import Holdout, Spans, WalkForward

TWELVE = pl.DataFrame({"end": range(12), "known_at": range(1, 13)})


def written_out(split, labels=TWELVE):
    return [(train.tolist(), test.tolist()) for train, test in split.split(labels)]


def test_expanding():
    assert written_out(WalkForward(folds=2)) == [
        ([0, 1, 2], [4, 5, 6, 7]),
        ([0, 1, 2, 3, 4, 5, 6], [8, 9, 10, 11]),
    ]


def test_rolling():
    assert [train for train, _ in written_out(WalkForward(folds=2, window="rolling"))] == [
        [0, 1, 2],
        [4, 5, 6],
    ]
    assert [train for train, _ in written_out(WalkForward(folds=2, window=3))] == [[1, 2], [5, 6]]


def test_holdout_by_share_and_by_date():
    assert written_out(Holdout(test=0.25)) == [([0, 1, 2, 3, 4, 5, 6, 7], [9, 10, 11])]
    labels = ForwardReturn(horizon=1).compute(of_closes(range(1, 7)))
    assert written_out(Holdout(test=date(2024, 1, 5)), labels) == [([0, 1, 2], [4, 5])]


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9)), max_size=60), st.integers(1, 5))
def test_training_labels_are_known_before_any_test_row_decides(rows, folds):
    start, length = np.array([*rows, *((moment, 0) for moment in range(12))]).T
    labels = pl.DataFrame({"end": start, "known_at": start + length})
    tested = []
    for train, test in WalkForward(folds=folds).split(labels):
        assert train.tolist() == np.flatnonzero(start + length < start[test].min()).tolist()
        tested += test.tolist()
    assert sorted(tested) == np.flatnonzero(start >= start[tested].min()).tolist()


def test_validation_tail_is_purged():
    train, tail = Spans.of(TWELVE).hold_out_tail(np.arange(10), 0.3)
    assert (train.tolist(), tail.tolist()) == ([0, 1, 2, 3, 4, 5], [7, 8, 9])


def test_folds_serve_scikit_learn_from_pandas():
    labels = ForwardReturn().compute(simulated(200, symbols=2)).to_pandas().dropna()
    y = labels["label"].to_numpy()
    scores = cross_val_score(Ridge(1e-9), y[:, None], y, cv=WalkForward(folds=3).split(labels))
    assert scores == pytest.approx([1, 1, 1])


def test_more_folds_than_rows():
    with pytest.raises(InputError, match="Too few rows"):
        WalkForward(folds=20).split(TWELVE)
