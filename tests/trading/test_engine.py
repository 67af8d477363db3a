"""The compiled engine against backtesting.py, against a slow twin, and against its own books."""

from collections import defaultdict
from dataclasses import replace

import backtesting
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from outsample.core.bars import DAY, PRICES, ticks
from outsample.core.durations import HOUR
from outsample.data.sessions import ALWAYS
from outsample.trading import Backtest, Orders
from outsample.trading.tape import Tape


@pytest.mark.parametrize("seed", range(4))
def test_trades_match_backtesting_py(make_bars, random_prices, seed):
    rng = np.random.default_rng(seed)
    prices = random_prices(rng, 1500)
    position = np.repeat(rng.choice([-1.0, 0.0, 1.0], 300), 5)
    position[0] = position[-2:] = 0  # It never decides on the first bar, and ends at an open.
    stop, target = 0.02, 0.03

    class Follow(backtesting.Strategy):
        def init(self):
            pass

        def next(self):
            bar = len(self.data) - 1
            side = position[bar]
            if side != position[bar - 1]:
                self.position.close()
                if side:
                    # It wants the bracket in advance, and checks it against this close.
                    fill = prices[bar + 1, 0]
                    order = self.buy(size=10) if side > 0 else self.sell(size=10)
                    order._replace(
                        sl_price=fill * (1 - side * stop), tp_price=fill * (1 + side * target)
                    )

    bars = make_bars(prices)
    frame = bars.to_pandas().set_index("time")[list(PRICES)].rename(columns=str.title)
    theirs = backtesting.Backtest(frame, Follow, cash=1e6, commission=0.001).run()["_trades"]
    ours = Backtest(
        cash=1e6, units=10, fee_bps=10, slippage_bps=0, stop_loss=stop, take_profit=target
    ).run(bars, position)
    trades = ours.trades

    assert set(trades["exit_reason"]) == {"signal", "stop", "target"}
    assert (trades["side"] == "long").to_list() == list(theirs["Size"] > 0)
    assert list(ticks(trades["entry_time"]) // DAY) == list(theirs["EntryBar"])
    assert list(ticks(trades["exit_time"]) // DAY) == list(theirs["ExitBar"])
    assert_allclose(trades["entry_price"], theirs["EntryPrice"])

    # Where a bar opens beyond the target and later reaches the stop, it takes the stop.
    opens, highs, lows, _ = prices[theirs["ExitBar"]].T
    side, entry = np.sign(theirs["Size"]), theirs["EntryPrice"]
    worst = np.where(side > 0, lows, highs)
    differs = (side * (opens / entry - 1) >= target) & (side * (worst / entry - 1) <= -stop)
    assert_allclose(trades["exit_price"], np.where(differs, opens, theirs["ExitPrice"]))
    assert_allclose(trades["pnl"].to_numpy()[~differs], theirs["PnL"][~differs])


def slow_backtest(settings, bars, orders):
    """The rules again, kept as a cash account: equity is cash plus the value of what is held."""
    fee, slippage = settings.fee_bps / 1e4, settings.slippage_bps / 1e4
    same_day_fee = fee if settings.same_day_fee_bps is None else settings.same_day_fee_bps / 1e4
    day = pl.col("time").dt.date()
    table = bars.with_columns(
        wanted=pl.Series(orders.position), entry=pl.Series(orders.entry)
    ).with_columns(
        pl.col("wanted").shift(fill_value=0).over("symbol"),
        pl.col("entry").shift(fill_value=False).over("symbol"),
        last=pl.col("symbol").is_last_distinct(),
        decided=pl.col("close").shift().over("symbol"),
        new_day=day.is_first_distinct().over("symbol"),
        bell=(pl.col("end").dt.date() > day) & settings.flat_at_close,
    )
    weights = settings.weights or dict.fromkeys(bars["symbol"], 1)
    total = sum(weights.values())
    shares = {name: 1 if orders.whole else part / total for name, part in weights.items()}
    cash, curve, exits = settings.cash, [], []
    units, average, asked, mark, decided, overnight = (defaultdict(float) for _ in range(6))

    def equity():
        return cash + sum(units[symbol] * mark[symbol] for symbol in list(units))

    def trade_to(symbol, goal, quote, reason):
        nonlocal cash
        if goal * units[symbol] < 0:
            trade_to(symbol, 0, quote, reason)
        held = units[symbol]
        bought = goal - held
        price = quote + np.sign(bought) * slippage * abs(quote)
        # What was carried into the day is the last to be closed.
        older = max(overnight[symbol] - abs(goal), 0)
        overnight[symbol] -= older
        same_day = max(abs(held) - abs(goal) - older, 0)
        fees = fee * (abs(bought) - same_day) + same_day_fee * same_day
        cash -= bought * price + fees * abs(price)
        if abs(goal) > abs(held):
            average[symbol] = (held * average[symbol] + bought * price) / goal
            decided[symbol] = (held * decided[symbol] + bought * bar["decided"]) / goal
        elif bought:
            contracts = abs(bought) / settings.multiplier
            exits.append((symbol, reason, contracts, average[symbol], price))
        units[symbol] = goal

    for _, step in table.sort("end", "symbol").group_by("end", maintain_order=True):
        mark.update(step.select("symbol", "open").rows())
        opening = equity()
        starting = step.filter("new_day")["symbol"].to_list()
        overnight.update({symbol: abs(units[symbol]) for symbol in starting})
        leaving = starting if settings.flat_at_close else []
        asked.update(dict.fromkeys(leaving, 0))
        ordered = {
            symbol: abs(wanted) * shares[symbol]
            for symbol, wanted, entry in step.select("symbol", "wanted", "entry").rows()
            if wanted != asked[symbol] or (entry and not units[symbol])
        }
        kept = sum(abs(units[name] * mark[name]) for name in shares.keys() - {*ordered, *leaving})
        room = max(settings.max_gross - kept / opening, 0)
        for bar in step.iter_rows(named=True):
            symbol, wanted = bar["symbol"], bar["wanted"]
            if symbol in leaving:
                trade_to(symbol, 0, bar["open"], "session_close")
            if symbol in ordered:
                asked[symbol] = wanted
                share = shares[symbol] * min(room / (sum(ordered.values()) or 1), 1)
                cost = bar["open"] * (1 + np.sign(wanted) * slippage) * (1 + fee)
                size = (settings.units or 0) * settings.multiplier or share * opening / cost
                trade_to(symbol, wanted * size, bar["open"], "signal")
            if side := np.sign(units[symbol]):
                base = (average if settings.stops_from == "entry" else decided)[symbol]
                stop = base * (1 - side * settings.stop_loss)
                target = base * (1 + side * settings.take_profit)
                worst, best = (bar["low"], bar["high"])[:: int(side)]
                for happened, price, reason in [
                    (side * bar["open"] <= side * stop, bar["open"], "stop"),
                    (side * bar["open"] >= side * target, bar["open"], "target"),
                    (side * worst <= side * stop, stop, "stop"),
                    (side * best >= side * target, target, "target"),
                    (bar["bell"], bar["close"], "session_close"),
                    (bar["last"], bar["close"], "end"),
                ]:
                    if happened:
                        trade_to(symbol, 0, price, reason)
                        break
            mark[symbol] = bar["close"]
        curve.append(equity())
    return curve, exits


@pytest.fixture(scope="session")
def ragged_market(make_bars, random_prices):
    """Three symbols that list late, stop early and skip bars, with random orders."""

    def make(seed, volatility=0.01, shift=0, length=DAY):
        rng = np.random.default_rng(seed)
        parts = []
        for symbol in "ABC":
            days = np.arange(rng.integers(30), rng.integers(120, 150))
            days = days[rng.random(len(days)) < 0.8]
            prices = random_prices(rng, len(days), volatility) + shift
            parts.append(make_bars(prices, symbol, times=days * length, length=length))
        bars = pl.concat(parts)
        position = np.repeat(rng.choice([-1, -0.4, 0, 0.3, 1], len(bars)), 3)[: len(bars)]
        return bars, Orders(position, rng.random(len(bars)) < 0.2)

    return make


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("whole", "cap"), [(False, 1), (False, 0.6), (True, 1.5)])
def test_many_symbols_match_the_slow_twin(ragged_market, seed, whole, cap):
    bars, orders = ragged_market(seed)
    orders, weights = replace(orders, whole=whole), {"A": 3, "B": 2, "C": 1}
    settings = Backtest(stop_loss=0.03, take_profit=0.04, weights=weights, max_gross=cap)
    assert_matches_the_slow_twin(settings, bars, orders)


@given(
    seed=st.integers(0, 10_000),
    length=st.sampled_from([4 * HOUR, DAY]),
    size=st.sampled_from([{}, {"max_gross": 0.6}, {"units": 2, "multiplier": 50}]),
    options=st.fixed_dictionaries(
        {
            "flat_at_close": st.booleans(),
            "same_day_fee_bps": st.sampled_from([None, 0, 30]),
            "stops_from": st.sampled_from(["entry", "close"]),
            "stop_loss": st.sampled_from([0.01, 0.2]),
            "take_profit": st.sampled_from([0.015, 0.2]),
        }
    ),
)
def test_session_and_contract_options_match_the_slow_twin(
    ragged_market, seed, length, size, options
):
    bars, orders = ragged_market(seed, length=length)
    settings = Backtest(**size, **options)
    assert_matches_the_slow_twin(settings, settings.timed(bars, ALWAYS), orders)


def assert_matches_the_slow_twin(settings, bars, orders):
    outcome = settings.run(bars, orders)
    curve, exits = slow_backtest(settings, bars, orders)
    assert_allclose(outcome.equity["equity"], curve, rtol=1e-10)
    ours = outcome.trades.select("symbol", "exit_reason", "units", "entry_price", "exit_price")
    assert ours.rows() == [pytest.approx(row) for row in exits]


@pytest.mark.parametrize("day", [10, 60, 135])
def test_a_tape_from_a_later_day_trades_like_those_bars_alone(ragged_market, day):
    bars, orders = ragged_market(1)
    kept = ticks(bars["end"]) >= day * DAY
    orders, backtest = Orders(orders.position[kept], orders.entry[kept]), Backtest(stop_loss=0.03)
    beta = np.linspace(0, 2, kept.sum())
    one, other = (
        backtest.run(each, backtest.hedged(each, orders, beta))
        for each in (Tape.of(bars).since(day * DAY), bars.filter(kept))
    )
    assert one.statistics == other.statistics
    assert one.trades.equals(other.trades)
    assert one.holding.equals(other.holding)
    assert_allclose([one.exposure, one.traded], [other.exposure, other.traded])


@given(
    seed=st.integers(0, 10_000),
    volatility=st.sampled_from([0.01, 0.3]),
    shift=st.sampled_from([0, -100]),
    settings=st.builds(
        Backtest,
        fee_bps=st.floats(0, 100),
        slippage_bps=st.floats(0, 100),
        stop_loss=st.none() | st.floats(0.001, 0.5),
        take_profit=st.none() | st.floats(0.001, 0.5),
        units=st.none() | st.floats(0.1, 5000),
        same_day_fee_bps=st.none() | st.floats(0, 100),
        flat_at_close=st.booleans(),
        stops_from=st.sampled_from(["entry", "close"]),
    ),
)
def test_final_equity_is_cash_plus_the_trades_profit(
    ragged_market, seed, volatility, shift, settings
):
    outcome = settings.run(*ragged_market(seed, volatility, shift))
    pnl = outcome.trades["pnl"]
    assert outcome.equity["equity"][-1] == pytest.approx(
        settings.cash + pnl.sum(), abs=1e-9 * (settings.cash + pnl.abs().sum())
    )


def test_later_bars_and_orders_do_not_move_earlier_equity(ragged_market):
    bars, orders = ragged_market(0)
    later = ticks(bars["time"]) >= 80 * DAY
    other_bars = bars.with_columns(pl.col(PRICES) * pl.Series(np.where(later, 1.2, 1)))
    other_orders = Orders(np.where(later, 1.0, orders.position), orders.entry | later)
    backtest = Backtest(stop_loss=0.03)
    one, other = backtest.run(bars, orders).equity, backtest.run(other_bars, other_orders).equity
    earlier = ticks(one["time"]) < 80 * DAY
    assert one.filter(earlier).equals(other.filter(earlier))
    assert not one.equals(other)
