import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from outsample.report.thinning import merge_candles, thin


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=200), st.integers(1, 20))
def test_thinning_keeps_the_ends_and_the_extremes(values, stretches):
    frame = pl.DataFrame({"y": values}, schema={"y": pl.Float64}).with_row_index()
    kept = thin(frame, "y", stretches)
    rows = kept["index"].to_list()
    assert len(rows) <= 2 * stretches + 2
    assert rows == sorted(set(rows))
    assert (rows[0], rows[-1]) == (0, len(values) - 1)
    assert (kept["y"].min(), kept["y"].max()) == (min(values), max(values))


def test_every_lone_spike_survives_thinning():
    values = np.zeros(100_003)
    spikes = np.arange(137, len(values), 997)
    values[spikes] = np.resize([1.0, -1.0], len(spikes))
    kept = thin(pl.DataFrame({"y": values}).with_row_index(), "y")
    assert set(spikes) <= set(kept["index"])


def test_missing_values_are_left_out():
    frame = pl.DataFrame({"y": [1.0, None, float("nan"), float("inf"), 2.0]})
    assert thin(frame, "y")["y"].to_list() == [1.0, 2.0]


def test_merged_candles_cover_their_bars():
    bars = pl.DataFrame(
        [(0, 5, 7, 4, 6), (1, 6, 9, 5, 8), (2, 8, 8, 2, 3), (3, 3, 4, 1, 2), (4, 2, 6, 2, 5)],
        schema=["time", "open", "high", "low", "close"],
        orient="row",
    )
    assert merge_candles(bars, 2).rows() == [(0, 5, 9, 2, 3), (3, 3, 6, 1, 5)]
    assert merge_candles(bars, 5).equals(bars)
