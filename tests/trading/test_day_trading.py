"""Closing with the session, same-day fees, contracts, and stops from the deciding close."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from outsample.core.bars import DAY
from outsample.core.durations import HOUR
from outsample.core.errors import InputError
from outsample.data import read_bars
from outsample.data.sessions import Hours, stated
from outsample.trading import Backtest

FREE = {"fee_bps": 0, "slippage_bps": 0}
WITH_LUNCH = stated(Hours(hours=("09:00-11:00", "13:00-15:00"), timezone="UTC"))


@pytest.fixture
def two_days(make_bars):
    """Hourly bars that open at 100, 101 and so on, and close half a point higher."""
    times = np.array([9, 10, 13, 14, 33, 34, 37, 38]) * HOUR
    rows = [(price, price + 0.5, price, price + 0.5) for price in range(100, 108)]
    return make_bars(rows, times=times, length=HOUR)


def hold_throughout(bars):
    backtest = Backtest(**FREE, units=1, flat_at_close=True)
    outcome = backtest.run(backtest.timed(bars, WITH_LUNCH), np.ones(len(bars)))
    trades = outcome.trades.select("entry_price", "exit_price", "exit_reason").rows()
    return trades, outcome.statistics["missed_closes"]


def test_a_position_lasts_through_lunch_but_not_the_night(two_days):
    trades = [(101, 103.5, "session_close"), (104, 107.5, "session_close")]
    assert hold_throughout(two_days) == (trades, 0)


def test_a_row_that_happens_to_be_last_is_no_close(two_days):
    trades = [(101, 104, "session_close"), (104, 106.5, "end")]
    assert hold_throughout(two_days[[0, 1, 2, 4, 5, 6]]) == (trades, 1)


def test_a_half_day_closes_early(make_bars):
    start = np.datetime64("2024-11-29T14:30", "us").astype(int)
    bars = make_bars([100] * 7, times=start + np.arange(7) * HOUR // 2, length=HOUR // 2)
    backtest = Backtest(flat_at_close=True)
    trades = backtest.run(backtest.timed(bars, stated("XNYS")), np.ones(7)).trades
    assert trades["exit_reason"].to_list() == ["session_close"]


def test_daily_bars_are_held_from_open_to_close(make_bars, random_prices):
    prices = random_prices(np.random.default_rng(0), 60)
    outcome = Backtest(flat_at_close=True).run(make_bars(prices), np.ones(60))
    growth = prices[1:, 3] / prices[1:, 0]
    equity = 100_000 * np.r_[1, growth.cumprod()]
    assert outcome.trades.height == 59
    np.testing.assert_allclose(outcome.open_to_close["equity"], equity)
    figures = [outcome.statistics[f"open_to_close_{n}"] for n in ("return", "max_drawdown")]
    drawdown = equity / np.maximum.accumulate(equity) - 1
    assert figures == pytest.approx([growth.prod() - 1, drawdown.min()])


def test_sessions_are_left_alone_unless_needed(two_days):
    assert Backtest().timed(two_days, WITH_LUNCH) is two_days
    assert Backtest().run(two_days, np.ones(8)).open_to_close is None


def test_only_the_units_opened_today_pay_the_same_day_fee(two_days):
    backtest = Backtest(units=4, multiplier=200, fee_bps=1, same_day_fee_bps=10, slippage_bps=0)
    position = [0.5, 0.5, 0.5, 1, 0.25, 0, 0, 0]  # Two bought yesterday and two today.
    trades = backtest.run(backtest.timed(two_days, WITH_LUNCH), position).trades
    entries, exits = 2 * 101 + 2 * 104, (2 * 10 + 1) * 105 + 106
    assert trades["units"].to_list() == [3, 1]
    assert trades["fees"].sum() == pytest.approx(200 * (entries + exits) / 1e4)


@pytest.mark.parametrize(
    ("second_bar", "exit"),
    [
        ((100.5, 101.2, 100.4, 101), (101, "target")),
        ((100.5, 100.6, 98, 99.5), (99, "stop")),
        ((98, 103, 97, 103), (98, "stop")),
        ((102, 103, 95, 95), (102, "target")),
    ],
)
def test_stops_from_the_close_never_fill_better_than_the_open(make_bars, second_bar, exit):
    backtest = Backtest(**FREE, stop_loss=0.01, take_profit=0.01, stops_from="close")
    trades = backtest.run(make_bars([100, second_bar, 100]), np.ones(3)).trades
    assert trades.select("exit_price", "exit_reason").rows() == [pytest.approx(exit)]


@pytest.mark.parametrize(("flat", "cost"), [(True, 3), (False, 2)])
def test_costs_allow_for_the_same_day_fee(make_bars, random_prices, flat, cost):
    prices = random_prices(np.random.default_rng(0), 600, 0.001)
    bars = make_bars(prices, length=4 * HOUR)
    foresight = np.roll(np.sign(prices[:, 3] - prices[:, 0]), -1)
    backtest = Backtest(fee_bps=1, same_day_fee_bps=3, slippage_bps=1, flat_at_close=flat)
    assert (backtest.cost_bps, backtest.round_trip) == pytest.approx((cost, 6e-4))
    assert backtest.at_cost(7).cost_bps == pytest.approx(7)
    assert backtest.at_cost(0).run(bars, foresight).statistics["costs_paid"] == 0
    before = backtest.run(bars, foresight).statistics
    after = backtest.at_cost(before["break_even_bps"]).run(bars, foresight).statistics
    assert abs(after["total_return"]) < 0.01 * before["total_return"]


def test_options_that_cannot_be_met_are_refused(make_bars):
    with pytest.raises(ValidationError, match="Set 'units'"):
        Backtest(multiplier=200)
    with pytest.raises(InputError, match="longer than a day"):
        Backtest(flat_at_close=True).run(make_bars([1, 2, 3], length=7 * DAY), np.ones(3))


@pytest.mark.parametrize(("name", "size"), [("IF_main_5m*", 300), ("IC_main_5m*", 200)])
def test_one_index_future_earns_each_days_move_less_the_exchanges_fees(market_data, name, size):
    bars = read_bars(market_data / "cn_futures" / name, timezone="Asia/Shanghai")
    fees = {"fee_bps": 0.23, "same_day_fee_bps": 3.45, "slippage_bps": 0}
    backtest = Backtest(**fees, cash=1e7, units=1, multiplier=size, flat_at_close=True)
    trades = backtest.run(bars, np.ones(len(bars))).trades
    opens, closes, ends = (
        bars[1:]
        .group_by(day=pl.col("time").dt.date(), maintain_order=True)
        .agg(pl.col("open").first(), pl.col("close", "end").last())
        .drop("day")
    )
    halted = ends.dt.hour() != 7  # Circuit breakers ended two of IF's days early in 2016.
    sold = np.where(halted, opens.shift(-1) * (1 - 0.23e-4), closes * (1 - 3.45e-4))
    expected = size * (sold - opens.to_numpy() * (1 + 0.23e-4))
    np.testing.assert_allclose(trades["pnl"], expected, atol=1e-6)
