import numpy as np
import polars as pl
import pytest
from markets import of_closes

from outsample import read_bars
from outsample.core.errors import InputError
from outsample.labels import ForwardReturn, Price

BARS = of_closes([100, 110, 121, 99]).with_columns(vwap=pl.Series([100.0, 105, None, 110]))


def test_the_label_is_the_change_from_this_close_to_the_later_price():
    labels = Price(horizon=2).compute(BARS)
    assert labels["label"].to_list() == pytest.approx([0.21, -0.1, None, None])
    assert labels["known_at"].to_list() == [*BARS["end"][2:], None, None]


def test_a_bar_with_no_vwap_counts_at_its_close():
    label = Price(of="vwap")
    assert label.compute(BARS)["label"].to_list() == pytest.approx([0.05, 0.1, 110 / 121 - 1, None])
    assert label.path(BARS).price.tolist() == [100, 105, 121, 110]


def test_the_last_step_of_the_path_is_the_label():
    label = Price(of="vwap", horizon=2)
    steps = label.path(BARS).ahead(np.arange(2))
    assert steps[:, -1] == pytest.approx(label.compute(BARS)["label"][:2].to_numpy())
    assert steps[0, 0] == pytest.approx(0.05)


def test_other_labels_have_only_closes():
    path = ForwardReturn(horizon=3).path(BARS)
    assert (path.close.tolist(), path.price, path.steps) == ([100, 110, 121, 99], None, 1)


def test_a_price_is_never_the_next_symbols():
    bars = pl.concat([of_closes([1, 2], "A"), of_closes([-4, -2], "B")])
    assert Price().compute(bars)["label"].to_list() == [1, None, 0.5, None]


@pytest.mark.parametrize("bars", [BARS.drop("vwap"), BARS.with_columns(vwap=None)])
def test_data_without_a_vwap_is_refused(bars):
    with pytest.raises(InputError, match="no VWAP"):
        Price(of="vwap").compute(bars)


def test_the_jump_at_a_roll_is_no_change():
    rolled = of_closes([100, 100, 120, 120], open=[100, 100, 120, 120]).with_columns(
        vwap="close", contract=pl.Series(["H", "H", "M", "M"])
    )
    rolled.drop("end").write_csv("future.csv")
    labels = Price(of="vwap").compute(read_bars("future.csv"))
    assert labels["label"].to_list() == pytest.approx([0, 0, 0, None])
