import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markets import simulated
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

from outsample import Study
from outsample.labels import ForwardReturn
from outsample.splits import Combinatorial, PurgedKFold, Spans


def spanning(rows, length):
    return pl.DataFrame({"end": range(rows), "known_at": range(length, rows + length)})


def trains_on(labels, test):
    spans = Spans.of(labels)
    return np.flatnonzero(spans.clear_of(np.array(test), spans.moments())).tolist()


def test_ten_labels_in_two_folds():
    folds = PurgedKFold(folds=2, embargo=0).split(spanning(10, 2))
    assert [(train.tolist(), test.tolist()) for train, test in folds] == [
        ([7, 8, 9], [0, 1, 2, 3, 4]),
        ([0, 1, 2], [5, 6, 7, 8, 9]),
    ]


def test_a_long_label_reaches_past_later_short_ones():
    labels = pl.DataFrame({"end": [0, 1, 3, 5, 10, 12], "known_at": [9, 2, 4, 6, 11, 13]})
    assert trains_on(labels, [0, 1]) == [4, 5]


def test_rows_between_two_tested_ones_still_train():
    assert trains_on(spanning(12, 1), [2, 9]) == [0, 4, 5, 6, 7, 11]


def test_every_row_is_tested_once_in_scikit_learns_blocks():
    ours = [test.tolist() for _, test in PurgedKFold().split(spanning(14, 0))]
    assert ours == [test.tolist() for _, test in KFold(5).split(range(14))]


def test_the_embargo_counts_from_the_last_test_label():
    first, second = PurgedKFold(folds=2, embargo=0.1).split(spanning(20, 2))
    assert (first.train.tolist(), second.train.tolist()) == ([*range(14, 20)], [*range(8)])


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 12)), max_size=60),
    st.sampled_from([PurgedKFold(folds=3, embargo=0), Combinatorial(groups=5, embargo=0)]),
)
def test_exactly_the_rows_that_touch_no_test_span_train(rows, split):
    start, length = np.array([*rows, *((moment, 0) for moment in range(6))]).T
    known = start + length
    for train, test in split.split(pl.DataFrame({"end": start, "known_at": known})):
        touches = (start[:, None] <= known[test]) & (known[:, None] >= start[test])
        assert train.tolist() == np.flatnonzero(~touches.any(axis=1)).tolist()


@pytest.mark.parametrize(
    ("groups", "tested", "folds", "paths"), [(6, 2, 15, 5), (10, 2, 45, 9), (8, 3, 56, 21)]
)
def test_each_combinatorial_path_covers_every_row_once(groups, tested, folds, paths):
    split, labels = Combinatorial(groups=groups, tested=tested), spanning(100, 1)
    spans, every = Spans.of(labels), split.split(labels)
    dates = split.dates(spans.moments())
    cells = [
        cell
        for fold, (_, test) in enumerate(every)
        for cell in zip(split.paths(spans.at(test), dates, fold), test, strict=True)
    ]
    assert len(every) == folds
    assert sorted(cells) == [(path, row) for path in range(1, paths + 1) for row in range(100)]


def test_too_many_combinations_are_refused():
    with pytest.raises(ValueError, match="over 1,000 folds"):
        Combinatorial(groups=1000, tested=500)


@pytest.mark.parametrize("split", [PurgedKFold(), Combinatorial()])
def test_folds_serve_scikit_learn(split):
    labels = ForwardReturn().compute(simulated(200, symbols=2)).drop_nulls()
    y = labels["label"].to_numpy()
    assert cross_val_score(Ridge(1e-9), y[:, None], y, cv=split.split(labels)).min() > 0.999


def test_a_study_keeps_its_paths_apart():
    run = Study(model="linear", split={"kind": "combinatorial", "groups": 4}).run(simulated(500))
    assert run.forecasts.group_by("time").agg(pl.col("path").sort())["path"].unique().to_list() == [
        [1, 2, 3]
    ]
    paths = run.table("paths")
    assert paths["total_return"].n_unique() == 3
    assert paths["total_return"][0] == run.summary["backtest"]["total_return"]
    assert run.summary["forecast"]["rows"] == 475
