import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from outsample.splits import Combinatorial, Packed, PurgedKFold


def test_a_gap_drops_bars_on_both_sides_for_every_symbol():
    times = np.tile(np.arange(12) ** 2, 2)
    folds = PurgedKFold(folds=3, gap=2).split(pl.DataFrame({"end": times, "known_at": times}))
    first = [[6, 7, 8, 9, 10, 11], [0, 1, 10, 11], [0, 1, 2, 3, 4, 5]]
    assert [fold.train.tolist() for fold in folds] == [f + [r + 12 for r in f] for f in first]


@given(st.integers(0, 50), st.integers(0, 8))
def test_a_gap_only_takes_the_rows_near_a_test_row(gap, horizon):
    labels = pl.DataFrame({"end": np.arange(40), "known_at": np.arange(40) + horizon})
    gapped = Combinatorial(gap=gap).split(labels)
    for fold, (train, test) in zip(gapped, Combinatorial().split(labels), strict=True):
        assert fold.train.tolist() == [row for row in train if np.abs(test - row).min() > gap]
        assert fold.test.tolist() == test.tolist()


@given(st.sets(st.integers(0, 300)))
def test_packed_rows_come_back_in_order(rows):
    assert Packed(np.array([*rows], int)).rows.tolist() == sorted(rows)
