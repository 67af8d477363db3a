import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from markets import of_closes

from outsample import read_bars
from outsample.labels import LocalExtrema, TrendScan
from outsample.labels.weights import TValue


def statsmodels_t(closes, lengths):
    """By length. A flat stretch has no t, where statsmodels divides rounding errors."""
    return {
        n: sm.OLS(closes[:n], sm.add_constant(np.arange(n))).fit().tvalues[1]
        for n in lengths
        if np.ptp(closes[:n])
    }


def first_row(closes, shortest, longest):
    scan = TrendScan(min_length=shortest, max_length=longest)
    return scan.compute(of_closes(closes)).row(0, named=True)


def test_each_length_has_its_textbook_t():
    found = [first_row([10, 11, 13, 12, 9, 8], n, n)["t"] for n in range(3, 7)]
    assert found == pytest.approx([5.1962, 1.8856, -0.1741, -1.1113], abs=1e-4)


def test_a_trend_that_ends_early_is_known_only_after_the_longest_length():
    bars = of_closes([10, 11, 13, 12, 9, 8])
    labels = TrendScan(min_length=3, max_length=6).compute(bars)
    assert labels.select("label", "length", "known_at").row(0) == (1, 3, bars["end"][5])
    assert labels[1:].select("label", "known_at", "t", "length").null_count().row(0) == (5,) * 4


def test_the_longest_length_is_included():
    row = first_row([10, 12, 11, 13, 14, 15], 3, 6)
    assert (row["length"], row["t"]) == (6, pytest.approx(5.6595, abs=1e-4))


@pytest.mark.parametrize("price", [5, 0.1, 5_000_000.1])
def test_a_flat_stretch_has_no_trend(price):
    row = first_row([price] * 4, 3, 4)
    assert (row["label"], row["t"]) == (0, 0)


def test_a_straight_line_has_a_finite_weight():
    labels = TrendScan(min_length=3, max_length=4).compute(of_closes([1, 2, 3, 4]))[:1]
    assert labels["label"][0] == 1
    assert 0 < TValue().compute(labels)[0] < np.inf


def check_against_statsmodels(closes, scan, rows):
    labels = scan.compute(of_closes(closes))
    for row in rows:
        t = statsmodels_t(closes[row:], range(scan.min_length, scan.max_length + 1))
        assert labels["t"][row] == pytest.approx(max([0, *t.values()], key=abs), rel=1e-5)
        assert labels["t"][row] == pytest.approx(t.get(labels["length"][row], 0), rel=1e-5)


@pytest.mark.parametrize(("level", "step"), [(100, 1), (5e6, 0.01), (1e-5, 1e-8), (-40, 1)])
def test_t_matches_statsmodels_at_any_level_and_around_a_flat_stretch(level, step):
    moves = np.random.default_rng(1).normal(0, step, 70)
    moves[25:45] = 0
    check_against_statsmodels(level + moves.cumsum(), TrendScan(max_length=15), range(56))


def test_t_matches_statsmodels_on_ether_in_won(market_data):
    closes = read_bars(market_data / "eth" / "upbit_KRW-ETH_1m_2021-05.csv.gz")["close"]
    check_against_statsmodels(closes.to_numpy()[-900:], TrendScan(), range(0, 800, 40))


def test_binary_is_up_against_the_rest():
    bars = of_closes([1, 2, 4, 4, 4, 3, 1])
    three, two = (TrendScan(min_length=3, max_length=3, binary=b) for b in (False, True))
    assert three.compute(bars)["label"].to_list() == [1, 1, 0, -1, -1, None, None]
    assert two.compute(bars)["label"].to_list() == [1, 1, 0, 0, 0, None, None]
    assert (three.classes, two.classes) == ((-1, 0, 1), (0, 1))


def test_lengths_in_the_wrong_order_are_refused():
    with pytest.raises(ValueError, match=r"min_length \(9\) is above max_length \(8\)"):
        TrendScan(min_length=9, max_length=8)


def legs(closes, wait):
    bars = of_closes(closes)
    labels = LocalExtrema(wait=wait).compute(bars)
    rows = labels["known_at"].replace_strict(bars["end"], range(len(bars)), default=None)
    return labels["label"].to_list(), rows.cast(pl.Int64).to_list()


def test_a_leg_outlasts_a_short_pause_and_its_turn_is_known_after_the_wait():
    ways, known = legs([9, 8, 8.5, 7, 8, 9, 10, 9, 8, 8.5], wait=2)
    assert ways == [-1, -1, -1, 1, 1, 1, -1, -1, None, None]
    assert known == [1, 3, 3, 5, 5, 6, 8, 8, None, None]


def test_a_price_that_stands_still_is_in_no_leg():
    assert legs([5, 5, 5, 5, 6, 7], wait=2)[0] == [0, 0, 1, 1, 1, None]


@given(st.lists(st.integers(1, 6), min_size=2, max_size=30))
def test_with_no_pause_allowed_a_leg_is_the_next_move(closes):
    assert legs(closes, wait=1)[0] == [*np.sign(np.diff(closes)), None]
