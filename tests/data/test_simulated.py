import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from outsample.data import Simulated, as_bars, read_bars

WEEKDAYS = 365.25 * 5 / 7
ROUGH = {"tails": 5, "clustering": 0.4, "overnight": 0.3}


def returns(bars):
    return bars.select(pl.col("close").pct_change().over("symbol")).drop_nulls()["close"].to_numpy()


def t_value(values):
    return abs(stats.ttest_1samp(values, 0).statistic)


@pytest.mark.parametrize("options", [{}, ROUGH, {"spread_bps": 5, "gaps": 0.2, "every": "1h"}])
def test_bars_are_seeded_and_need_no_repair(options):
    bars = Simulated(symbols=12, periods=200, **options).bars()
    assert as_bars(bars) is bars
    assert_frame_equal(read_bars(bars), Simulated(symbols=12, periods=200, **options).bars())
    assert not bars.equals(Simulated(symbols=12, periods=200, seed=1, **options).bars())
    for price in (bars["open"], bars["close"]):
        assert price.is_between(bars["low"], bars["high"]).all()


@pytest.mark.parametrize("options", [{}, ROUGH])
def test_simple_returns_have_no_mean_and_the_stated_volatility(options):
    # At this volatility, a martingale in log returns would miss by ten standard errors.
    moves = returns(Simulated(symbols=4, periods=100_000, volatility=0.6, **options).bars())
    assert t_value(moves) < 3
    assert moves.std() * WEEKDAYS**0.5 == pytest.approx(0.6, rel=0.05)


def test_drift_is_annual():
    moves = returns(Simulated(periods=50_000, drift=0.1, volatility=0.01).bars())
    assert moves.mean() * WEEKDAYS == pytest.approx(0.1, rel=0.03)


@pytest.mark.parametrize("options", [{}, ROUGH])
def test_stops_and_targets_give_no_free_profit(options):
    bars = Simulated(symbols=4, periods=100_000, **options).bars()
    high, low, close = ((bars[n] / bars["open"] - 1).to_numpy() for n in ("high", "low", "close"))
    assert t_value(np.where(low <= -0.005, -0.005, close)) < 3
    assert t_value(np.where(high >= 0.005, 0.005, close)) < 3


@pytest.mark.parametrize("options", [{}, ROUGH])
@pytest.mark.parametrize("edge", [0, 1.5, 8])
def test_trading_the_signal_earns_the_stated_sharpe(edge, options):
    bars = Simulated(periods=200_000, edge=edge, persistence=0.7, **options).bars()
    profit = (bars["signal"].sign().shift() * (bars["close"] / bars["open"] - 1)).drop_nulls()
    assert profit.mean() / profit.std() * WEEKDAYS**0.5 == pytest.approx(edge, abs=0.12, rel=0.02)
    assert np.corrcoef(bars["signal"][1:], bars["signal"][:-1])[0, 1] == pytest.approx(0.7, 0.02)


def test_tails_clusters_correlation_and_bounce():
    def sample(**options):
        return returns(Simulated(periods=50_000, **options).bars())

    def lagged(values):
        return np.corrcoef(values[1:], values[:-1])[0, 1]

    assert stats.t.fit(sample(tails=4)[:10_000])[0] == pytest.approx(4, abs=0.5)
    assert lagged(abs(sample(clustering=0.5))) > 0.2 > 0.02 > lagged(abs(sample()))
    pair = sample(symbols=2, correlation=0.6).reshape(2, -1)
    assert np.corrcoef(pair)[0, 1] == pytest.approx(0.6, abs=0.02)
    bounce = sample(every="1m", spread_bps=20)
    roll_spread = 2 * np.sqrt(-lagged(bounce) * bounce.var())
    assert roll_spread == pytest.approx(0.002, rel=0.03)


def test_weekends_gaps_and_overnight_jumps():
    bars = Simulated(every="1h", start="2024-01-06", overnight=0.3).bars()
    assert bars["time"].dt.weekday().unique().sort().to_list() == [1, 2, 3, 4, 5]
    jumped = (bars["open"] / bars["close"].shift() - 1).abs() > 1e-9
    assert bars.filter(jumped)["time"].dt.hour().unique().to_list() == [0]
    assert Simulated(weekdays=False).bars()["time"].dt.weekday().n_unique() == 7
    assert Simulated(periods=10_000, gaps=0.2).bars().height == pytest.approx(8000, rel=0.02)


def test_ticks_add_up_to_the_bars():
    market = Simulated(symbols=2, periods=50, every="1m", spread_bps=4, gaps=0.2)
    ticks = market.ticks().to_pandas()
    groups = ticks.groupby(["symbol", ticks.time.dt.floor("1min")])
    theirs = groups.price.ohlc().assign(volume=groups["size"].sum())
    np.testing.assert_array_equal(market.bars().select(*theirs.columns), theirs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"periods": 10**9}, "over the limit"),
        ({"periods": 10**6, "every": "1w"}, "year 9999"),
        ({"ticks_per_bar": 10**6}, "over the limit"),
        ({"edge": 100}, "at most"),
        ({"volatility": 1000}, "range of numbers"),
    ],
)
def test_impossible_markets_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Simulated(**options).bars()
