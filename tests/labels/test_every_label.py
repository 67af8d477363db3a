import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markets import of_closes, simulated
from polars.testing import assert_frame_equal

from outsample.labels import (
    Direction,
    ForwardReturn,
    LocalExtrema,
    Momentum,
    MovingAverage,
    Price,
    TrendScan,
    TripleBarrier,
)

pytestmark = pytest.mark.parametrize(
    "label",
    [
        ForwardReturn(horizon=2),
        Direction(horizon=2, start="close"),
        Price(horizon=2),
        Momentum(period=3),
        MovingAverage(period=3, ahead=1),
        LocalExtrema(),
        TrendScan(min_length=3, max_length=6),
        TripleBarrier(horizon=3, window=3),
        TripleBarrier(horizon=3, stop_loss=0.15, side="volume"),
    ],
    ids=lambda label: label.kind,
)


@settings(max_examples=15)
@given(closes=st.lists(st.integers(8, 11), min_size=8, max_size=18), only_closes=st.booleans())
def test_a_label_appears_with_the_bar_that_it_is_known_at_and_never_changes(
    label, closes, only_closes
):
    bars = of_closes(closes, **({"open": closes} if only_closes else {}))
    whole = label.compute(bars)
    assert (whole["known_at"] > whole["end"]).all()
    for cut in range(1, len(closes)):
        known = pl.when(pl.col("known_at") <= bars["end"][cut - 1]).then(
            pl.col("label", "known_at")
        )
        early = label.compute(bars[:cut]).select("label", "known_at")
        assert_frame_equal(early, whole[:cut].select(known))


def test_labels_stay_within_their_symbol_and_their_classes(label):
    bars = simulated(60, symbols=3)
    labels = label.compute(bars)
    assert_frame_equal(labels, pl.concat(map(label.compute, bars.partition_by("symbol"))))
    assert not label.classes or set(labels["label"].drop_nulls()) <= set(label.classes)
    assert labels["label"].count() > 140
