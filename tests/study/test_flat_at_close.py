"""A market that moves one way by day and the other by night is no proof of timing."""

import numpy as np
import polars as pl
import pytest
from markets import simulated

from outsample import Study
from outsample.core.bars import DAY, as_times
from outsample.core.durations import HOUR


def day_and_night(seed, bars_a_day, drift, days=500):
    """Each session drifts by `drift`, and each night takes that back."""
    rng = np.random.default_rng(seed)
    moves = rng.normal(drift / bars_a_day, 0.01 / bars_a_day**0.5, (days, bars_a_day))
    gaps = np.zeros_like(moves)
    gaps[:, 0] = rng.normal(-drift, 0.002, days)
    close = 100 * np.exp((gaps + moves).cumsum())
    opens = close / np.exp(moves.ravel())
    offsets, length = ((9 + np.arange(bars_a_day)) * HOUR, HOUR) if bars_a_day > 1 else (0, DAY)
    times = ((18_000 + np.arange(days))[:, None] * DAY + offsets).ravel()
    return pl.DataFrame(
        {
            "time": as_times("time", times),
            "end": as_times("end", times + length),
            "open": opens,
            "high": np.maximum(opens, close),
            "low": np.minimum(opens, close),
            "close": close,
            "volume": 1.0,
        }
    )


def verdict_of(bars, position):
    backtest = {"fee_bps": 0, "slippage_bps": 0, "flat_at_close": True}
    study = Study(model={"kind": "given", "column": "mine"}, rule="position", backtest=backtest)
    return study.run(bars.with_columns(mine=pl.Series(position, dtype=pl.Float64))).verdict


@pytest.mark.parametrize("bars_a_day", [1, 4])
@pytest.mark.parametrize("side", [1, -1])
def test_taking_the_days_side_at_random_times_is_no_edge(bars_a_day, side):
    bars = day_and_night(0, bars_a_day, side * 0.004)
    verdict = verdict_of(bars, side * (np.random.default_rng(1).random(len(bars)) < 0.7))
    assert verdict.result == "no_edge"
    assert "only the market's own move" in verdict.reasons[1]


@pytest.mark.parametrize("side", [1, -1])
def test_entering_again_each_morning_is_no_bet(side):
    bars = day_and_night(0, 4, side * 0.004)
    verdict = verdict_of(bars, np.full(len(bars), side))
    assert (verdict.result, verdict.bets) == ("inconclusive", 0)


@pytest.mark.parametrize("bars_a_day", [1, 4])
def test_true_timing_is_still_an_edge(bars_a_day):
    bars = day_and_night(0, bars_a_day, 0.004)
    moves = (bars["close"] - bars["open"]).to_numpy().reshape(-1, bars_a_day).sum(axis=1)
    calls = np.sign(moves) * np.random.default_rng(1).choice([1, -1], len(moves), p=[0.62, 0.38])
    assert verdict_of(bars, np.roll(calls.repeat(bars_a_day), -1)).result == "edge"


def test_entering_again_at_a_filled_open_is_doubted():
    bars = day_and_night(0, 4, 0)
    first = pl.int_range(pl.len()) % 4 == 0
    rng = np.random.default_rng(1)
    side = np.repeat(rng.choice([-1, 1], 50), 40)
    # Each night moves with `side`, and the first bar of each day repeats the last close.
    level = pl.Series(np.exp((0.005 * side * (np.arange(2000) % 4 == 1)).cumsum()))
    prices = pl.col("open", "high", "low", "close")
    bars = bars.with_columns(prices * level).with_columns(
        pl.when(first).then(pl.col("close").shift()).otherwise(pl.col(name)).alias(name)
        for name in ("open", "high", "low", "close")
    )
    verdict = verdict_of(bars.drop("volume")[1:], side[1:])
    assert (verdict.result, "filled forward" in verdict.reasons[0]) == ("inconclusive", True)


def test_nights_held_for_want_of_a_closing_bar_are_told():
    bars = day_and_night(0, 4, 0, days=50).filter(pl.int_range(pl.len()) != 43)
    assert "1 position stayed open" in verdict_of(bars, np.ones(len(bars))).reasons[-1]


@pytest.mark.parametrize("symbols", [1, 12])
def test_a_day_off_is_not_hundreds_of_bets(symbols):
    bars = simulated(1000, symbols=symbols, drift=0.4)
    bars = bars.with_columns(held=pl.col("time") != bars["time"][500])
    backtest = {"flat_at_close": True, "fee_bps": 0, "slippage_bps": 0}
    steps = {"model": {"kind": "given", "column": "held"}, "rule": "position"}
    verdict = Study(**steps, backtest=backtest).run(bars).verdict
    assert (verdict.result, round(verdict.bets)) == ("inconclusive", 2)
