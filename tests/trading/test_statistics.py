import json

import numpy as np
import pandas as pd
import pytest
from backtesting._stats import compute_drawdown_duration_peaks

from outsample.core.bars import DAY
from outsample.trading import Backtest, periods_per_year

HOUR, MINUTE = DAY // 24, DAY // 1440
FREE = {"fee_bps": 0, "slippage_bps": 0}


def weekdays(count, hours=(0,)):
    days = pd.bdate_range("2023-01-02", periods=count).as_unit("us").asi8
    return (days[:, None] + np.array(hours) * HOUR).astype(np.int64).ravel()


@pytest.mark.parametrize(
    ("times", "length", "expected"),
    [
        (weekdays(252, 14.5 + np.arange(26) / 4), 15 * MINUTE, 6552),
        (weekdays(3, 14.5 + np.arange(26) / 4), 15 * MINUTE, 6552),
        (weekdays(10, 22 + np.arange(6)), HOUR, 6 * 252),  # The session spans midnight, UTC.
        (weekdays(30, np.arange(24)), HOUR, 24 * 252),
        (weekdays(5), DAY, 252),
        (np.delete(weekdays(2610), np.s_[::29]), DAY, 252),
        (np.arange(20_000) * HOUR, HOUR, 8760),
        (np.arange(30) * HOUR, HOUR, 8760),
        (np.arange(40) * DAY, DAY, 365),
        (np.arange(20) * 7 * DAY, 7 * DAY, 52.18),
    ],
)
def test_a_year_has_the_periods_that_the_market_really_has(make_bars, times, length, expected):
    bars = make_bars([1] * len(times), times=times, length=length)
    assert periods_per_year(bars) == pytest.approx(expected, rel=0.002)
    statistics = Backtest().run(bars, np.zeros(len(bars))).statistics
    assert statistics["periods_per_year"] == periods_per_year(bars)


@pytest.mark.parametrize(
    ("equity", "deepest", "mean", "days"),
    [
        ([100, 90, 75], -0.25, -0.25, 2),
        ([50, 55, 52, 60, 54, 58], -0.1, (-3 / 55 - 0.1) / 2, 2),
        ([50, 55, 55, 60], 0, 0, 0),
    ],
)
def test_drawdown(make_bars, equity, deepest, mean, days):
    bars = make_bars([equity[0], *equity])
    statistics = Backtest(**FREE, cash=equity[0]).run(bars, np.ones(len(bars))).statistics
    assert statistics["max_drawdown"] == pytest.approx(deepest)
    assert statistics["mean_drawdown"] == pytest.approx(mean)
    assert statistics["max_drawdown_days"] == days


@pytest.fixture
def strategy(make_bars, random_prices):
    rng = np.random.default_rng(3)
    prices = random_prices(rng, 800)
    # It glimpses the future through noise, so that there is a profit to measure.
    glimpse = np.sign(np.roll(prices[:, 0], -2) - np.roll(prices[:, 0], -1) + rng.normal(0, 5, 800))
    return make_bars(prices), glimpse * (rng.random(800) < 0.5)


def test_statistics_match_their_definitions_in_pandas(strategy):
    outcome = Backtest().run(*strategy)
    equity = outcome.equity.to_pandas().set_index("time")["equity"]
    returns, trades = equity.pct_change().dropna(), outcome.trades.to_pandas()
    falls = 1 - equity / equity.cummax()
    lengths, depths = compute_drawdown_duration_peaks(falls)
    gains = trades.pnl / (trades.units * trades.entry_price)
    days = (trades.exit_time - trades.entry_time).dt.days
    annual = (1 + returns).prod() ** (365.25 / len(returns)) - 1
    expected = {
        "start": "1970-01-01T00:00:00+00:00",
        "end": equity.index[-1].isoformat(),
        "duration_days": 799,
        "exposure": np.count_nonzero(strategy[1][:-1]) / 800,
        "final_equity": equity.iloc[-1],
        "peak_equity": equity.max(),
        "total_return": equity.iloc[-1] / 100_000 - 1,
        "buy_and_hold_return": strategy[0]["close"][-1] / strategy[0]["open"][1] - 1,
        "annual_return": annual,
        "annual_volatility": returns.std() * 365.25**0.5,
        "sharpe": returns.mean() / returns.std() * 365.25**0.5,
        "sortino": returns.mean() / (returns.clip(upper=0) ** 2).mean() ** 0.5 * 365.25**0.5,
        "return_on_risk": annual / (returns.std() * 365.25**0.5),
        "calmar": annual / falls.max(),
        "max_drawdown": -falls.max(),
        "mean_drawdown": -depths.mean(),
        "max_drawdown_days": lengths.max() / pd.Timedelta(days=1),
        "mean_drawdown_days": lengths.mean() / pd.Timedelta(days=1),
        "trades": len(trades),
        "win_rate": (trades.pnl > 0).mean(),
        "best_trade": gains.max(),
        "worst_trade": gains.min(),
        "mean_trade": (1 + gains).prod() ** (1 / len(gains)) - 1,
        "max_trade_days": days.max(),
        "mean_trade_days": days.mean(),
        "profit_factor": trades.pnl[trades.pnl > 0].sum() / -trades.pnl[trades.pnl < 0].sum(),
        "expectancy": gains.mean(),
        "sqn": len(trades) ** 0.5 * trades.pnl.mean() / trades.pnl.std(),
    }
    assert {name: outcome.statistics[name] for name in expected} == pytest.approx(expected)
    assert outcome.statistics["turnover"] == pytest.approx(
        np.abs(outcome.traded).sum() * 365.25 / 799, rel=0.01
    )


@pytest.mark.parametrize("units", [None, 500])
def test_at_the_break_even_cost_the_profit_is_gone(strategy, units):
    before = Backtest(units=units).run(*strategy).statistics
    after = Backtest(units=units, fee_bps=before["break_even_bps"], slippage_bps=0).run(*strategy)
    assert abs(after.statistics["total_return"]) < 0.01 * abs(before["total_return"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2, 10])
def test_without_trades_what_is_undefined_is_null(make_bars, count):
    statistics = Backtest().run(make_bars([100] * count), np.zeros(count)).statistics
    assert json.loads(json.dumps(statistics, allow_nan=False)) == statistics
    assert (statistics["trades"], statistics["total_return"]) == (0, 0)
    assert statistics["sharpe"] is statistics["win_rate"] is statistics["break_even_bps"] is None
