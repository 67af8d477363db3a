import numpy as np
import polars as pl
import pytest
from markets import of_closes, simulated

from outsample import InputError
from outsample.labels import ForwardReturn, TripleBarrier
from outsample.trading import Backtest, Orders

FIXED = {"horizon": 2, "take_profit": 0.1, "stop_loss": 0.05}


def candles(*rows, **columns):
    opens, highs, lows, closes = np.array(rows, float).T
    return of_closes(closes, open=opens, **columns).with_columns(high=highs, low=lows)


@pytest.mark.parametrize(
    ("bar", "label", "price"),
    [
        ((90, 97, 88, 92), -1, 90),
        ((100, 111, 94, 105), -1, 95),
        ((93, 112, 92, 111), -1, 93),
        ((112, 113, 94, 100), 1, 112),
        ((100, 101, 95, 99), -1, 95),
        ((100, 111, 96, 99), 1, 110),
        ((100, 103, 96, 102), 0, 102),
    ],
)
def test_the_open_comes_first_then_the_stop_then_the_target(bar, label, price):
    bars = candles((50, 51, 49, 50), (100, 101, 99, 100), bar)
    row = TripleBarrier(**FIXED).compute(bars).select("label", "return", "known_at").row(0)
    assert row == (label, pytest.approx(price / 100 - 1), bars["end"][2])


@pytest.mark.parametrize("side", [1, -1])
def test_each_label_is_the_trade_that_the_backtest_makes(side):
    bars = simulated(60, seed=4).with_columns(way=side)
    barriers = {"take_profit": 0.02, "stop_loss": 0.015}
    labels = TripleBarrier(horizon=4, side="way", **barriers).compute(bars)
    backtest, reasons = Backtest(fee_bps=0, slippage_bps=0, **barriers), set()
    for row in range(55):
        orders = Orders(np.full(5, float(side)), np.arange(5) == 0)
        trade = backtest.run(bars[row : row + 5], orders).trades.row(0, named=True)
        gain = side * (trade["exit_price"] / trade["entry_price"] - 1)
        assert (labels["label"][row], labels["return"][row]) == (gain > 0, pytest.approx(gain))
        reasons.add(trade["exit_reason"])
    assert len(reasons) == 3


def test_scaled_barriers_are_fixed_ones_at_the_rows_own_volatility():
    bars = simulated(80)
    sigma = bars["close"].to_pandas().pct_change().rolling(20).std() * 3
    scaled = TripleBarrier(horizon=9, target_sigmas=1, stop_sigmas=0.5, window=20).compute(bars)
    assert scaled["label"][:20].null_count() == 20
    for row in range(20, 70):
        fixed = TripleBarrier(horizon=9, take_profit=sigma[row], stop_loss=sigma[row] / 2)
        assert scaled["return"][row] == pytest.approx(fixed.compute(bars)["return"][row])


def test_a_missing_barrier_mirrors_the_other():
    bars = simulated(80)
    both = TripleBarrier(take_profit=0.01, stop_loss=0.01).compute(bars)
    assert TripleBarrier(stop_loss=0.01).compute(bars).equals(both)
    assert TripleBarrier(take_profit=0.01).compute(bars).equals(both)


def test_no_barrier_is_scaled_by_a_volatility_of_zero():
    assert TripleBarrier(window=3).compute(of_closes([5] * 30))["label"].null_count() == 30


def test_barriers_out_of_reach_give_the_forward_return_also_for_a_series_of_closes():
    bars = simulated(40)
    closes = bars.with_columns(open="close", high="close", low="close")
    for series in bars, closes:
        ours = TripleBarrier(horizon=3, stop_loss=0.9, at_limit="sign").compute(series)
        forward = ForwardReturn(horizon=3).compute(series)
        np.testing.assert_allclose(ours["return"], forward["label"])
        assert ours["label"].equals(forward["label"].sign())
        assert ours["known_at"].equals(forward["known_at"])


def test_a_meta_label_says_whether_the_side_paid():
    bars = of_closes([100, 101, 102, 103, 104, 105], way=[2.5, -1, 0, None, 1, -3])
    label = TripleBarrier(**FIXED, side="Way")
    labels = label.compute(bars)
    assert (label.classes, label.follows) == ((0, 1), "Way")
    assert labels["label"].to_list() == [1, 0, None, None, None, None]
    assert labels["side"].to_list() == [1, -1, 0, None, 1, -1]


def test_a_rise_from_a_negative_price_reaches_the_target():
    assert TripleBarrier(**FIXED).compute(of_closes([-10, -10, -8]))["label"][0] == 1


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="stop_loss and stop_sigmas set the same barrier"):
        TripleBarrier(stop_loss=0.01, stop_sigmas=1)
    with pytest.raises(InputError, match="Did you mean 'signal'"):
        TripleBarrier(side="signl").compute(simulated(20))
    with pytest.raises(InputError, match="not numbers"):
        TripleBarrier(side="way").compute(simulated(20).with_columns(way=pl.lit("buy")))
