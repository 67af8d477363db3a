"""A million minute bars, long and short with stops and targets, with trades and statistics."""

import numpy as np
import vectorbt

from benchmarks import Timing, best_time
from outsample.data import Simulated
from outsample.trading import Backtest

CASH, FEE_BPS, BRACKET = 100_000, 1, 0.01
BARS_A_SIGNAL = 100


def run(quick: bool) -> list[Timing]:
    periods = 100_000 if quick else 1_000_000
    bars = Simulated(periods=periods, every="1m", weekdays=False, volatility=0.6, seed=1).bars()
    # A flat bar parts each holding from the next. vectorbt fills only one order a bar, and so
    # cannot take a stop and a signal together.
    sides = np.random.default_rng(1).choice([-1.0, 1.0], periods // BARS_A_SIGNAL)
    position = np.repeat(sides, BARS_A_SIGNAL)
    position[::BARS_A_SIGNAL] = 0
    backtest = Backtest(
        cash=CASH, fee_bps=FEE_BPS, slippage_bps=0, stop_loss=BRACKET, take_profit=BRACKET
    )

    def ours():
        outcome = backtest.run(bars, position)
        return outcome.trades, outcome.statistics

    # An index with a time zone makes its statistics many times slower, so it gets none.
    frame = bars.to_pandas().set_index("time").tz_localize(None)
    held = np.concatenate([[0], position[:-1]])  # Its signals are given on the bar that fills.
    changed = np.diff(held, prepend=0) != 0

    # It lets a stop later in a bar overrule an exit at that bar's open, so those bars get no range.
    for edge in ("high", "low"):
        frame[edge] = frame[edge].where(held != 0, frame["open"])

    def peer():
        portfolio = vectorbt.Portfolio.from_signals(
            frame["close"],
            entries=changed & (held > 0),
            short_entries=changed & (held < 0),
            exits=held == 0,
            short_exits=held == 0,
            price=frame["open"],
            open=frame["open"],
            high=frame["high"],
            low=frame["low"],
            sl_stop=BRACKET,
            tp_stop=BRACKET,
            stop_entry_price="fillprice",
            fees=FEE_BPS / 10_000,
            init_cash=CASH,
            freq="1min",
        )
        return portfolio.trades.records, portfolio.stats()

    _check_agreement(*ours(), *peer())  # This also compiles both sides.
    return [Timing("backtest", "vectorbt", best_time(ours), best_time(peer))]


def _check_agreement(trades, statistics, peer_trades, peer_statistics) -> None:
    np.testing.assert_equal(len(trades), len(peer_trades))
    closed = len(trades) - 1  # vectorbt leaves the last trade open.
    for ours, theirs in (("units", "size"), ("exit_price", "exit_price"), ("pnl", "pnl")):
        np.testing.assert_allclose(
            trades[ours][:closed], peer_trades[theirs][:closed], rtol=1e-6, atol=1e-6
        )
    np.testing.assert_allclose(statistics["final_equity"], peer_statistics["End Value"], rtol=1e-3)
    np.testing.assert_allclose(
        -100 * statistics["max_drawdown"], peer_statistics["Max Drawdown [%]"], rtol=1e-3
    )
