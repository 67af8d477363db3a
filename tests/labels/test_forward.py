import polars as pl
import pytest
from markets import of_closes

from outsample.labels import Direction, ForwardReturn

BARS = of_closes([100, 110, 121, 99], open=[100, 105, 120, 90])


def test_return_runs_from_the_next_open_and_is_known_at_its_last_bar():
    labels = ForwardReturn(horizon=2).compute(BARS)
    assert labels["label"][:2].to_list() == pytest.approx([121 / 105 - 1, 99 / 120 - 1])
    assert labels["label"][2:].null_count() == 2
    assert labels["known_at"].to_list() == [*BARS["end"][2:], None, None]


def test_direction_from_the_open_or_the_close():
    assert Direction(horizon=1).compute(BARS)["label"].to_list() == [1, 1, 1, None]
    assert Direction(horizon=1, start="close").compute(BARS)["label"].to_list() == [1, 1, 0, None]


def test_an_open_outside_the_range_is_not_a_price_to_start_from():
    bars = BARS.with_columns(low=pl.col("close"), high=pl.col("close") + 1)
    assert ForwardReturn(horizon=1).compute(bars)["label"].to_list() == [0, 0, 0, None]


def test_a_series_of_closes_is_held_from_the_next_close():
    series = of_closes([1, 2, 3, 6], open=[1, 2, 3, 6])
    labels = ForwardReturn(horizon=1).compute(series)
    assert labels["label"].to_list() == [0.5, 1, None, None]
    assert labels["known_at"][0] == series["end"][2]


def test_labels_never_cross_symbols():
    bars = pl.concat([of_closes([1, 2], "A"), of_closes([4, 2], "B")])
    assert ForwardReturn(horizon=1).compute(bars)["label"].to_list() == [1, None, -0.5, None]
