import numpy as np
import polars as pl
import pytest
from numpy import nan
from pydantic import TypeAdapter

from outsample.core.errors import InputError
from outsample.core.forecast import Forecast
from outsample.core.prices import as_change
from outsample.trading import Periodic, Position, Rule, Streak, Threshold


@pytest.fixture
def decide(make_bars):
    """A rule's positions and the rows of its entries, at a round trip of 1%."""

    def run(rule, kind, *symbols, horizon=1):
        bars = pl.concat(make_bars([1] * len(one), f"S{i}") for i, one in enumerate(symbols))
        orders = rule.orders(bars, Forecast(kind, np.concatenate(symbols), horizon), 0.01)
        return orders.position.tolist(), np.flatnonzero(orders.entry).tolist()

    return run


@pytest.mark.parametrize(
    ("rule", "kind", "forecasts", "positions"),
    [
        (Threshold(), "value", [nan, 0.01, 0.02, -0.02, -0.005], [0, 0, 1, -1, 0]),
        (Threshold(above=0), "value", [0, 0.001, -0.001], [0, 1, -1]),
        (Threshold(side="long"), "value", [0.02, -0.02], [1, 0]),
        (Threshold(side="short", hold=2), "value", [0.02, -0.02, 0.02, 0.02], [0, -1, -1, 0]),
        (Threshold(), "probability", [0.52, 0.53, 0.48, 0.47], [0, 1, 0, -1]),
        (Position(), "position", [nan, 0.3, -1], [0, 0.3, -1]),
        (Position(), "probability", [nan, 0.75, 0], [0, 0.5, -1]),
        (Periodic(), "probability", [0.5, 0.51, nan], [-1, 1, 0]),
        (Periodic(), "value", [nan, nan], [0, 0]),
        (Streak(), "value", [9, 8, 7, 6, 5, 4, 3, 2, 3], [0, 0, 0, 0, 0, 0, 1, 1, 0]),
        (Streak(), "value", [1, 2, 3, 4, 5, 6, 6, 7, 6], [0, 0, 0, 0, 0, -1, -1, -1, 0]),
        (Streak(falls=2), "value", [9, 8, 8, 7, 6], [0, 0, 0, 0, 1]),
        (Streak(falls=2), "value", [9, 8, 7, nan, 6, 5, 4], [0, 0, 1, 0, 0, 0, 1]),
        (Streak(falls=1, rises=1), "probability", [0.5, 0.4, 0.6, 0.3], [0, 1, -1, 1]),
    ],
)
def test_positions(decide, rule, kind, forecasts, positions):
    assert decide(rule, kind, forecasts)[0] == positions


def test_threshold_holds_for_the_horizon_and_then_decides_afresh(decide):
    forecasts = [1.0, -1, 1, nan, 0, -1, 1, 0]
    assert decide(Threshold(), "value", forecasts, horizon=2) == (
        [1, 1, 1, 1, 0, -1, -1, 0],
        [0, 2, 5],
    )


def test_periodic_counts_from_each_symbols_first_forecast(decide):
    assert decide(Periodic(every=2), "value", [nan, 1, -1, -1], [1, -1, nan, 1, 1]) == (
        [0, 1, 1, -1, 1, 1, 0, 0, 1],
        [1, 3, 4, 8],
    )


@pytest.mark.parametrize("kind", ["threshold", "position", "periodic"])
def test_rules_read_neither_later_rows_nor_other_symbols(decide, kind):
    rule = TypeAdapter(Rule).validate_python({"kind": kind})
    other, own = np.random.default_rng(0).choice([nan, 0.2, 0.5, 0.8], (2, 31))
    beside, _ = decide(rule, "probability", other, own, horizon=4)
    for rows in range(1, 32):
        assert decide(rule, "probability", own[:rows], horizon=4)[0] == beside[31 : 31 + rows]


def test_a_forecast_that_does_not_suit_the_rule_is_refused(decide, make_bars):
    with pytest.raises(InputError, match="takes a position or a probability"):
        decide(Position(), "value", [0.1])
    with pytest.raises(InputError, match=r"Set rule\.margin"):
        decide(Threshold(above=0.6), "probability", [0.7])
    with pytest.raises(InputError, match="1 forecasts for 2 bars"):
        Periodic().orders(make_bars([1, 1]), Forecast("value", np.zeros(1)), 0)


def test_a_streak_never_crosses_symbols(decide):
    assert decide(Streak(falls=2), "value", [9, 8, 7], [6, 5, 4]) == ([0, 0, 1, 0, 0, 1], [2, 5])


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_a_streak_compares_prices_and_takes_no_rounding_for_a_move(make_bars, precision):
    closes = np.random.default_rng(0).uniform(4000, 6000, 500)
    price = np.r_[np.full(498, 5000.2), 5000.0, 5000.2]
    forecast = Forecast("value", as_change(price, closes).astype(precision), of_price=True)
    orders = Streak(falls=1, rises=1).orders(make_bars(closes), forecast, 0)
    assert orders.position.tolist() == [0] * 498 + [1, -1]
