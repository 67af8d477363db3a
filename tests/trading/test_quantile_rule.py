import numpy as np
import pytest
from numpy import nan

from outsample import Study
from outsample.core.forecast import Forecast
from outsample.trading import Backtest, Quantile


def between(low, high, levels=(0.4, 0.6)):
    low, high = np.array(low), np.array(high)
    return Forecast("value", (low + high) / 2, 1, dict(zip(levels, (low, high), strict=True)))


@pytest.mark.parametrize(
    ("rule", "positions"),
    [
        (Quantile(), [0, 1, 1, 0, 0, -1, -1, 0]),
        (Quantile(above=None), [0, 0, 1, 0, 0, 0, -1, 0]),
        (Quantile(above=0.001, side="short"), [0, 0, 0, 0, 0, -1, -1, 0]),
        (Quantile(side="long", hold=3), [0, 1, 1, 1, 0, 0, 0, 0]),
        (Quantile(confidence=0.7), [0, 1, 1, 0, 0, -1, -1, 0]),
    ],
)
def test_both_quantiles_must_be_on_one_side(make_bars, rule, positions):
    low = [nan, 0.005, 0.02, 0, -0.01, -0.03, -0.04, -0.01]
    high = [nan, 0.03, 0.04, 0.05, 0.05, -0.005, -0.02, 0]
    forecast = between(low, high, (0.3, 0.7) if rule.confidence == 0.7 else (0.4, 0.6))
    assert rule.orders(make_bars([1] * 8), forecast, 0.01).position.tolist() == positions


def test_each_day_from_open_to_close_is_one_trade(make_bars):
    days = [(90, 90), (100, 110), (120, 108), (50, 70), (200, 190), (80, 100), (10, 20)]
    bars = make_bars([(first, max(first, last), min(first, last), last) for first, last in days])
    low = np.array([1, 1, -1, -3, -3, -1, 1]) / 100
    backtest = Backtest(cash=1000, fee_bps=10, slippage_bps=0, units=1, flat_at_close=True)
    outcome = backtest.run(bars, Quantile().orders(bars, between(low, low + 0.02), 0))
    trades = outcome.trades
    assert trades.select("side", "entry_price", "exit_price").rows() == [
        ("long", 100, 110),
        ("long", 120, 108),
        ("short", 200, 190),
        ("short", 80, 100),
    ]
    assert set(trades["exit_reason"]) == {"session_close"}
    assert trades["pnl"].to_list() == pytest.approx([9.79, -12.228, 9.61, -20.18])
    assert outcome.scores["trades"] == 4
    assert outcome.scores.items() <= outcome.statistics.items()


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        ("lightgbm", r"gives none.*\[0.3, 0.7\]"),
        ({"kind": "lstm", "quantiles": [0.3, 0.9]}, r"\[0.3, 0.5, 0.7, 0.9\]"),
    ],
)
def test_a_model_without_both_levels_is_refused_on_loading(model, remedy):
    with pytest.raises(ValueError, match=f"needs the 0.3 and 0.7 quantiles.*{remedy}"):
        Study(model=model, rule={"kind": "quantile", "confidence": 0.7})
