"""The real yfinance, with its transport sent to a server that answers as Yahoo's chart does."""

import json
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from outsample.core.errors import InputError
from outsample.data import read_bars
from outsample.data.sources import Yahoo

DAYS = [day for n in range(90) if (day := date(2025, 4, 1) + timedelta(n)).weekday() < 5]
STEPS = {"1d": 86400, "1m": 60, "15m": 900}


def opening(day):
    return int(datetime(day.year, day.month, day.day, 13, 30, tzinfo=UTC).timestamp())


def chart(stamps, interval, split, dividend):
    closes = [(100 + stamp % 997) / split for stamp in stamps]
    quote = dict.fromkeys(["open", "high", "low", "close"], closes) | {"volume": [7] * len(stamps)}
    meta = {"currency": "USD", "instrumentType": "EQUITY", "validRanges": ["1d"], "priceHint": 2}
    meta |= {"exchangeTimezoneName": "America/New_York", "dataGranularity": interval}
    indicators = {"quote": [quote if stamps else {}]}
    if interval == "1d":
        indicators["adjclose"] = [{"adjclose": [close * dividend for close in closes]}]
    result = {"meta": meta, "timestamp": stamps, "indicators": indicators}
    return {"chart": {"result": [result], "error": None}}


@pytest.fixture
def yahoo(service, tmp_path):
    import yfinance

    yfinance.set_tz_cache_location(str(tmp_path / "yfinance"))

    def answer(path, query):
        if "/chart/" not in path:
            return b"crumb"
        if path.endswith("NOPE"):
            return 404, {}, {"chart": {"result": None, "error": {"description": "No data found"}}}
        if "period1" not in query:
            return chart([], "1d", 1, 1)
        first, stop, interval = int(query["period1"]), int(query["period2"]), query["interval"]
        service.spans.append((first, stop))
        if fault := service.fault(first):
            return fault
        stamps = [opening(day) + n for day in DAYS for n in range(0, 3600, STEPS[interval])]
        stamps = [stamp for stamp in stamps if first <= stamp < stop]
        return chart(stamps, interval, service.split, service.dividend)

    service.answer, service.spans, service.fault = answer, [], lambda first: None
    service.split = service.dividend = 1
    return service


def fetch(yahoo, start, end=None, **options):
    (file,) = Yahoo(url=yahoo.url, start=start, end=end, **{"symbol": "ACME"} | options).fetch()
    return file


def factors(file):
    return set(pl.read_parquet(file).select((pl.col("adj_close") / pl.col("close")).round(7))[:, 0])


def test_incremental_both_ways_then_offline(yahoo, caplog):
    fetch(yahoo, "2025-04-21", "2025-05-10")
    yahoo.spans.clear()
    yahoo.dividend = 1 + 1e-7
    file = fetch(yahoo, "2025-04-01", "2025-06-14 00:00")
    assert pl.read_parquet(file)["time"].to_list() == [d for d in DAYS if d <= date(2025, 6, 13)]
    (_, first_stop), (second_start, _) = yahoo.spans
    assert first_stop < second_start
    yahoo.go_offline()
    assert (fetch(yahoo, "2025-04-05", "2025-06-08"), yahoo.asked) == (file, [])
    assert fetch(yahoo, None) == file
    assert "the cache is used" in caplog.text
    with pytest.raises(InputError, match="cache lacks 2025-03-01 to 2025-04-01"):
        fetch(yahoo, "2025-03-01")


@pytest.mark.parametrize("dates", [("2025-04-21", None), ("2025-04-01", "2025-04-25")])
def test_readjusted_history_is_replaced_whole(yahoo, caplog, dates):
    before = pl.read_parquet(fetch(yahoo, "2025-04-14", "2025-05-10"))
    yahoo.dividend = 0.9999
    file = fetch(yahoo, *dates)
    assert factors(file) == {0.9999}
    assert set(before["time"]) < set(pl.read_parquet(file)["time"])
    assert "all are downloaded again" in caplog.text


@pytest.mark.parametrize(
    "fault", [500, chart([], "1d", 1, 1), chart([opening(DAYS[40])], "1d", 1, 1)]
)
def test_a_failed_replacement_leaves_the_cache(yahoo, cached, fault):
    file = fetch(yahoo, "2025-04-01", "2025-05-01")
    before = file.read_bytes()
    yahoo.split, yahoo.fault = 4, lambda first: first < opening(DAYS[1]) and fault
    with pytest.raises(InputError, match="the download failed"):
        fetch(yahoo, "2025-04-01", "2025-06-01")
    assert (file.read_bytes(), cached()) == (before, [file.name])


def test_no_unfinished_bar(yahoo, clock):
    clock("2025-06-13 14:20")
    assert pl.read_parquet(fetch(yahoo, "2025-06-09"))["time"][-1] == date(2025, 6, 12)
    bars = read_bars(fetch(yahoo, "2025-06-09", interval="15m"))
    assert bars["end"][-1] == datetime(2025, 6, 13, 13, 45, tzinfo=UTC)


def test_minutes_come_in_windows_and_outlive_what_yahoo_keeps(yahoo, clock):
    clock("2025-05-04 12:00")
    file = fetch(yahoo, "2025-04-07", interval="1m")
    assert max(stop - first for first, stop in yahoo.spans) <= 7 * 86400
    clock("2025-05-25 12:00")
    assert pl.read_parquet(fetch(yahoo, "2025-04-07", interval="1m")).height == 35 * 60
    before = file.read_bytes()

    yahoo.split = 4
    clock("2025-06-01 12:00")
    with pytest.raises(InputError, match="keeps 1m bars for 30 days"):
        fetch(yahoo, "2025-04-07", interval="1m")
    rows = pl.read_parquet(fetch(yahoo, None, interval="1m"))
    assert rows["close"].to_list() == [(100 + t % 997) / 4 for t in rows["time"].dt.epoch("s")]
    assert [old.read_bytes() for old in file.parent.glob("until-*")] == [before]


def test_faults_are_retried_and_not_remembered(yahoo, waits):
    import yfinance

    # yfinance itself repeats a refused request once.
    faults = [b"<html>Will be right back</html>", *[(429, {"Retry-After": 9}, b"")] * 2]
    yahoo.fault = lambda first: faults and faults.pop(0)
    assert factors(fetch(yahoo, "2025-04-01", "2025-04-30")) == {1}
    assert waits == [0.5, 9]
    assert yfinance.config.debug.hide_exceptions


def test_nothing_is_refused_at_once(yahoo, waits, cached):
    with pytest.raises(InputError, match="no such symbol"):
        fetch(yahoo, "2025-04-01", symbol="NOPE")
    with pytest.raises(InputError, match="no data was found"):
        fetch(yahoo, "2024-01-01", "2024-02-01")
    assert (waits, cached()) == ([], [])


def test_a_real_answer_reads_as_adjusted_bars(yahoo, market_data):
    real = json.loads((market_data / "api/yahoo_v8_chart_AAPL_1d.json").read_bytes())
    yahoo.fault = lambda first: real
    bars = read_bars(fetch(yahoo, "2020-08-31", "2020-11-06", symbol="aapl"))
    (result,) = real["chart"]["result"]
    assert bars["close"].to_list() == pytest.approx(result["indicators"]["adjclose"][0]["adjclose"])
    days = [datetime.fromtimestamp(stamp, UTC).date() for stamp in result["timestamp"]]
    assert bars["time"].dt.date().to_list() == days
