import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from outsample.core.durations import HOUR
from outsample.core.errors import InputError
from outsample.data import Data, Simulated, read_bars
from outsample.data.origin import Origin
from outsample.data.resampling import resample


@pytest.mark.parametrize(("every", "rule"), [("3h", "3h"), ("1d", "1D"), ("1w", "W-MON")])
def test_resampling_agrees_with_pandas(every, rule):
    bars = Simulated(symbols=2, every="1h", periods=500, gaps=0.3, ticks_per_bar=3).bars()
    ours = read_bars(bars, every=every)
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "signal": "last"}
    how |= dict.fromkeys(["volume", "trades", "value"], "sum")
    for symbol, rows in bars.to_pandas().groupby("symbol"):
        rows = rows.assign(value=rows.vwap * rows.volume).set_index("time")
        theirs = rows.resample(rule, closed="left", label="left").agg(how).dropna()
        theirs["vwap"] = theirs.pop("value") / theirs.volume
        own = ours.filter(symbol=symbol)
        assert len(theirs) - own.height in (0, 1)
        assert own["time"].to_list() == theirs.index[: own.height].to_list()
        np.testing.assert_allclose(own.select(*theirs.columns), theirs[: own.height])


@pytest.mark.parametrize("every", ["7m", "10m", "1h"])
def test_later_bars_never_move_earlier_ones(every):
    bars = Simulated(every="5m", periods=60, gaps=0.2).bars()
    whole = read_bars(bars, every=every)
    assert (whole["time"] >= whole["end"].shift()).all()
    for count in range(20, 34):
        known = whole.filter(pl.col("end") <= bars["end"][count - 1])
        assert_frame_equal(read_bars(bars[:count], every=every), known)


def test_an_unfinished_last_bar_is_dropped_and_noted():
    market = Data(source=Simulated(every="1m", periods=25), every="10m").load()
    assert market.bars.height == 2
    assert "Dropped 1 unfinished last bar" in market.notes[0]
    with pytest.raises(InputError, match="does not fill one 1h bar"):
        Data(source=Simulated(every="1m", periods=25), every="1h").load()


@pytest.mark.parametrize("told_by", ["argument", "column"])
def test_vwap_of_an_inverse_contract_is_dollars_per_coin(told_by):
    bars = Simulated(every="1m", periods=60, ticks_per_bar=5).bars()
    coins = pl.col("volume") / pl.col("vwap")
    expected = bars.select(pl.col("volume").sum() / coins.sum()).item()
    if told_by == "column":
        bars = bars.with_columns(homeNotional=coins)
    hour = resample(bars, HOUR, Origin("x"), inverse=told_by == "argument")
    assert hour["vwap"].item() == pytest.approx(expected, rel=1e-13)


def test_amounts_add_up_and_levels_take_the_last_value():
    amounts = ["quote_volume", "turnover", "foreignNotional", "成交额", "taker_buy_volume"]
    levels = ["open_interest", "funding", "volatility", "Volume MA", "turnover_rate"]
    bars = Simulated(every="1m", periods=60).bars()
    bars = bars.with_columns(pl.lit(2.0).alias(name) for name in amounts + levels)
    hour = resample(bars, HOUR, Origin("x"))
    assert hour.select(amounts + levels).row(0) == (120,) * 5 + (2,) * 5
