import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from outsample.core.bars import DAY, ticks
from outsample.core.errors import InputError
from outsample.trading import Backtest, Orders

QUIET = (100, 101, 99, 100)
FREE = {"fee_bps": 0, "slippage_bps": 0}


def rows(outcome, *columns):
    """The trades' columns, with times as bar numbers."""
    days = {name: ticks(outcome.trades[name]) // DAY for name in ("entry_time", "exit_time")}
    return outcome.trades.with_columns(**days).select(columns).rows()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("bar", "price", "reason", "ambiguous"),
    [
        ((90, 97, 88, 92), 90, "stop", 0),
        ((100, 111, 94, 105), 95, "stop", 1),
        ((93, 112, 92, 111), 93, "stop", 0),
        ((112, 113, 94, 100), 112, "target", 0),
        ((100, 101, 95, 99), 95, "stop", 0),
        ((100, 110, 99, 101), 110, "target", 0),
        ((115, 116, 113, 114), 115, "target", 0),
    ],
)
def test_the_open_comes_first_then_the_stop_then_the_target(
    make_bars, side, bar, price, reason, ambiguous
):
    if side < 0:  # Mirror the prices about the entry.
        bar, price = [200 - bar[index] for index in (0, 2, 1, 3)], 200 - price
    backtest = Backtest(**FREE, stop_loss=0.05, take_profit=0.1)
    outcome = backtest.run(make_bars([QUIET, QUIET, bar, QUIET]), [side] * 4)
    assert rows(outcome, "exit_time", "exit_price", "exit_reason") == [(2, price, reason)]
    assert outcome.statistics["ambiguous_bars"] == ambiguous


def test_a_stop_is_live_on_the_entry_bar(make_bars):
    backtest = Backtest(**FREE, stop_loss=0.05, take_profit=0.1)
    outcome = backtest.run(make_bars([QUIET, (100, 111, 94, 105), QUIET]), [1, 1, 1])
    assert rows(outcome, "entry_time", "exit_time", "exit_price") == [(1, 1, 95)]
    assert outcome.statistics["ambiguous_bars"] == 1


def test_a_stop_is_measured_from_the_fill(make_bars):
    bars = make_bars([QUIET, (90, 92, 88, 91), (91, 92, 80, 81)])
    outcome = Backtest(**FREE, stop_loss=0.05).run(bars, [1, 1, 1])
    assert rows(outcome, "entry_price", "exit_time", "exit_price") == [(90, 2, 85.5)]


@pytest.mark.parametrize(("then", "trades"), [(0, []), (-1, [("short", 92, "end")])])
def test_an_order_at_the_open_comes_before_the_stop(make_bars, then, trades):
    bars = make_bars([QUIET, QUIET, (100, 101, 90, 92)])
    outcome = Backtest(**FREE, stop_loss=0.05).run(bars, [1, then, then])
    assert rows(outcome, "side", "exit_price", "exit_reason") == [("long", 100, "signal"), *trades]


def test_the_end_closes_at_the_last_close_and_the_last_decision_never_fills(make_bars):
    bars = make_bars([QUIET, QUIET, (104, 109, 103, 108)])
    backtest = Backtest(**FREE, cash=10_000, units=10)
    outcome = backtest.run(bars, [1, 1, -1])
    assert rows(outcome, "exit_price", "exit_reason") == [(108, "end")]
    assert outcome.equity["equity"].to_list() == [10_000, 10_000, 10_080]
    assert backtest.run(bars, [0, 0, 1]).trades.schema == outcome.trades.schema


@pytest.mark.parametrize(
    ("units", "entry", "fees", "pnl", "equity"),
    [(1, 100, 0.21, 9.79, 9999.9), (97, 102, 20.564, 755.436, 9990.106)],
)
def test_fees_are_paid_on_both_sides(make_bars, units, entry, fees, pnl, equity):
    backtest = Backtest(cash=10_000, units=units, fee_bps=10, slippage_bps=0)
    outcome = backtest.run(make_bars([100, entry, 110]), [1, 0, 0])
    assert rows(outcome, "fees", "pnl") == [pytest.approx((fees, pnl))]
    assert outcome.equity["equity"][1] == pytest.approx(equity)


def test_slippage_moves_every_fill_against_us(make_bars):
    backtest = Backtest(units=10, fee_bps=10, slippage_bps=100)
    outcome = backtest.run(make_bars([QUIET] * 3), [1, -1, -1])
    assert rows(outcome, "entry_price", "exit_price") == [(101, 99), (99, 101)]
    assert outcome.statistics["costs_paid"] == pytest.approx(4 * 10 + 4 * 1)
    assert backtest.round_trip == pytest.approx(0.022)


def test_value_and_fee_together_make_the_share_and_nothing_is_rounded(make_bars):
    price = 0.00001234
    outcome = Backtest(cash=1000, fee_bps=10, slippage_bps=0).run(make_bars([price] * 2), [0.5, 0])
    [(units, entry_price)] = rows(outcome, "units", "entry_price")
    assert entry_price == price
    assert units * price * 1.001 == pytest.approx(500, rel=1e-12)


def test_a_reversal_leaves_the_same_share_on_the_other_side(make_bars):
    outcome = Backtest(**FREE, cash=1000).run(make_bars([100, 100, 125, 100]), [1, -1, -1, -1])
    assert rows(outcome, "side", "units", "pnl") == [("long", 10, 250), ("short", 10, 250)]
    assert outcome.exposure == pytest.approx([0, 1, -1, -2 / 3])
    assert outcome.traded == pytest.approx([0, 1, -2, 0])


def test_a_changed_position_trades_only_the_difference(make_bars):
    bars = make_bars([100, 100, 120, 130, 140])
    outcome = Backtest(**FREE, units=4).run(bars, [0.5, 1, 0.25, 0.25, 0.25])
    assert rows(outcome, "units", "entry_time", "entry_price", "exit_price") == [
        (3, 1, 110, 130),
        (1, 1, 110, 140),
    ]


@pytest.mark.parametrize(("scheduled", "entries"), [([], [1]), ([1], [1]), ([3], [1, 4])])
def test_only_a_later_scheduled_entry_trades_again_after_a_stop(make_bars, scheduled, entries):
    bars = make_bars([QUIET, QUIET, (100, 101, 90, 100), QUIET, QUIET])
    orders = Orders(np.ones(5), np.isin(np.arange(5), scheduled))
    outcome = Backtest(stop_loss=0.05).run(bars, orders)
    assert rows(outcome, "entry_time") == [(bar,) for bar in entries]


def test_no_fill_lies_outside_its_bar(make_bars):
    bars = make_bars([QUIET, (90, 101, 99, 100), (100, 101, 99, 120)])
    outcome = Backtest(**FREE).run(bars, [1, 1, 1])
    assert rows(outcome, "entry_price", "exit_price") == [(99, 101)]


def test_negative_prices_and_a_price_of_zero(make_bars):
    bars = make_bars([5, 0, -10, (-10, -8, -12, -9)])
    outcome = Backtest(**FREE, cash=1000, stop_loss=0.1).run(bars, [1] * 4)
    assert rows(outcome, "units", "entry_price", "exit_price", "pnl") == [(100, -10, -11, -100)]
    assert outcome.holding["equity"].to_list() == [1000, 1000, 1000, 1100]


@pytest.mark.parametrize("bar", [(250, 260, 90, 100), (100, 250, 100, 250)])
def test_ruin_closes_everything_and_ends_trading(make_bars, bar):
    outcome = Backtest(**FREE, cash=100).run(make_bars([100, 100, bar, 50, 60]), [-1, -1, 1, 1, 1])
    assert rows(outcome, "exit_time", "exit_price", "exit_reason") == [(2, 250, "ruin")]
    assert outcome.equity["equity"].to_list() == [100, 100, -50, -50, -50]
    assert outcome.statistics["ruined"] is True
    assert outcome.statistics["annual_return"] == -1


def test_symbols_share_equity_by_weight_and_fill_at_their_own_next_bar(make_bars):
    late = make_bars([10, 20, 30], "B", times=np.array([1, 3, 4]) * DAY)
    bars = pl.concat([make_bars([100, 100, 200, 200]), late])
    outcome = Backtest(**FREE, cash=400, max_gross=2, weights={"A": 3, "B": 1}).run(
        bars, np.ones(7)
    )
    assert rows(outcome, "symbol", "units", "entry_time", "exit_time") == [
        ("A", 3, 1, 3),
        ("B", 700 / 4 / 20, 3, 4),
    ]
    assert outcome.equity["equity"].to_list() == [400, 400, 700, 700, 787.5]
    assert outcome.holding["equity"].to_list() == [400, 400, 700, 700, 750]
    assert outcome.statistics["buy_and_hold_return"] == pytest.approx(350 / 400)


def test_markets_that_close_at_different_hours_give_one_equity_a_day(make_bars):
    early = make_bars([10, 10, 11], "B", times=np.arange(3) * DAY, length=DAY // 4)
    outcome = Backtest(**FREE, cash=200).run(pl.concat([make_bars([1, 1, 2]), early]), np.ones(6))
    assert outcome.equity["equity"].to_list() == [200, 200, 310]


def test_a_pandas_frame_gives_the_same_trades_unless_its_rows_would_move(make_bars):
    bars = make_bars([100, 101, 103, 102])
    frame = bars.drop("end").to_pandas().set_index("time")
    positions = pl.Series([1, None, -1, 0])
    assert Backtest().run(frame, positions).trades.equals(Backtest().run(bars, positions).trades)
    with pytest.raises(InputError, match="would not line up"):
        Backtest().run(frame[::-1], positions)


@pytest.mark.parametrize(
    ("settings", "spoil", "positions", "message"),
    [
        ({}, lambda bars: bars, [1, 0], "2 positions for 3 bars"),
        ({}, lambda bars: bars, [0, 2, 0], "A at 1970-01-02.* is 2.0"),
        ({}, lambda bars: bars.reverse(), [0, 0, 0], "out of order"),
        ({}, lambda bars: bars.clear(), [], "no bars"),
        ({}, lambda bars: bars.with_columns(pl.col("low").shift()), [0, 0, 0], "no low for A"),
        ({"weights": {"B": 1}}, lambda bars: bars, [0, 0, 0], "'A' is in the data"),
        ({"weights": {"A": 0}}, lambda bars: bars, [0, 0, 0], "weight is 0"),
    ],
)
def test_bad_input_is_named(make_bars, settings, spoil, positions, message):
    with pytest.raises(InputError, match=message):
        Backtest(**settings).run(spoil(make_bars([QUIET] * 3)), positions)


@pytest.mark.parametrize(
    "settings", [{"stop_loss": 2}, {"fee_bps": -1}, {"units": 1, "weights": {"A": 1}}]
)
def test_senseless_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Backtest(**settings)


def test_importing_the_steps_does_not_load_numba():
    script = "import sys, outsample.trading; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
