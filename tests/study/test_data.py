from datetime import UTC, datetime

import polars as pl
import pytest
from markets import simulated

from outsample import InputError, Study, read_bars
from outsample.study.chain import run_chain


def test_features_see_filled_bars_and_orders_never_do():
    source = {"kind": "simulated", "periods": 900, "every": "1h", "gaps": 0.2, "weekdays": False}
    study = Study(
        data={"source": source, "fill": 50},
        features=[{"kind": "returns", "lags": [3]}],
        model="linear",
        rule="periodic",
    )
    market = study.data.load()
    chain = run_chain(study, market)
    closes = market.bars.to_pandas().set_index("time")["close"]
    expected = closes.asfreq("1h").ffill().pct_change(3)[closes.index]
    assert chain.problem.samples.all_features[:, 0] == pytest.approx(
        expected, abs=1e-7, nan_ok=True
    )
    assert chain.outcome.trades["entry_time"].is_in(market.bars["time"].implode()).all()


def test_a_series_with_too_many_gaps_is_dropped_with_a_note():
    simulated(200, seed=2).write_csv("short.csv")
    data = {"series": [{"path": "short.csv"}]}
    run = Study(data=data, model="linear").run(simulated(600))
    assert "Dropped the series" in run.summary["data"]["notes"][-1]
    with pytest.raises(InputError, match="No feature is left"):
        Study(data=data, features=[{"kind": "outside"}]).run(simulated(600))


def test_times_with_no_zone_are_those_of_the_stated_market():
    simulated(390, every="1m", start="2024-01-03 09:30").select(
        pl.col("time").dt.replace_time_zone(None), "open", "high", "low", "close"
    ).write_csv("local.csv")
    bars = read_bars("local.csv", calendar="XNYS")
    assert (bars.height, bars["time"][0]) == (390, datetime(2024, 1, 3, 14, 30, tzinfo=UTC))


def test_spy_with_other_tickers_and_fred(market_data):
    series = [{"path": market_data / name} for name in ("daily/MSFT.csv", "fred/DGS10.csv")]
    data = {"path": market_data / "daily/SPY.csv", "start": "2005-07-01", "end": "2024-05-23"}
    used = Study(data=data | {"series": series}, model="linear").run().table("importance")
    assert {"outside_MSFT_return_1", "outside_DGS10_return_1"} < set(used["feature"])


def test_bitmex_minutes_give_the_published_ten_minute_bar(market_data):
    bars = read_bars(market_data / "btc/bitmex_XBTUSD_1m_2020.csv.gz", every="10m")
    bar = bars.filter(pl.col("time") == datetime(2020, 9, 30, tzinfo=UTC))
    assert bar.select("high", "low", "close", "volume").row(0) == (
        10842,
        10827.5,
        10828,
        13_500_945,
    )


def test_a_study_runs_on_tick_bars_and_on_a_series(market_data):
    ticks = {"path": market_data / "ticks/es_futures_ticks_2013-09.csv.gz", "every": "200 ticks"}
    assert Study(data=ticks, model="linear").run().verdict.result == "inconclusive"
    series = Study(data=market_data / "fred/DEXUSNZ.csv", label={"horizon": 1}, model="linear")
    assert series.run().forecasts["label"].std() > 0.001


def test_a_symbol_with_no_usable_row_and_a_missing_hedge_are_noted():
    silent = pl.when(pl.col("symbol") != "SIM2").then("volume").otherwise(0.0)
    study = Study(features=[{"kind": "volume_change"}], label="residual_return", model="linear")
    run = study.run(simulated(400, symbols=3).with_columns(volume=silent))
    *_, unused, unhedged = run.summary["data"]["notes"]
    assert unused.endswith("for 1 symbol, so these are neither forecast nor traded: SIM2.")
    assert unhedged.startswith("100% of the tested rows have no beta")


def test_a_pair_with_a_late_listing_can_be_audited():
    late = (pl.col("symbol") == "SIM2") & (pl.int_range(1200) < 900)
    study = Study(label={"kind": "residual_return", "window": 50}, model="linear")
    assert study.audit(simulated(600, symbols=2).filter(~late)) == []


def test_forecasts_that_differ_only_by_rounding_are_not_ranked():
    study = Study(features=[{"kind": "cross_asset", "lags": [2, 9]}], model="linear", rule="rank")
    assert study.run(simulated(503, symbols=5)).trades.is_empty()


def test_a_folder_of_files_stands_in_for_downloads(tmp_path):
    (tmp_path / "data/metals").mkdir(parents=True)
    gold = simulated(300, seed=2)
    gold.write_parquet("data/metals/gc_f.parquet")
    series = [{"source": {"kind": "yahoo", "symbol": "GC=F"}}]
    section = Study(data={"series": series, "series_folder": "data", "calendar": "24/5"}).data
    assert section.load(simulated(300)).bars["outside_GC=F"].to_list() == gold["close"].to_list()
    gold.write_csv("data/GC=F.csv")
    with pytest.raises(InputError, match=r"needs one file.*GC=F\.csv and .*gc_f\.parquet"):
        section.load(simulated(300))
