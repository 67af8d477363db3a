"""The real ccxt, against a server that behaves as Upbit's documents describe."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from outsample.core.errors import InputError
from outsample.data import read_bars
from outsample.data.sources import named

DAY = datetime(2025, 6, 15, tzinfo=UTC)


def at(minute):
    return DAY + timedelta(minutes=minute)


def candle(minute):
    prices = dict.fromkeys(["opening_price", "high_price", "low_price", "trade_price"], minute + 1)
    return {"candle_date_time_utc": f"{at(minute):%FT%T}", "candle_acc_trade_volume": 2, **prices}


@pytest.fixture
def upbit(service, monkeypatch):
    monkeypatch.setattr("ccxt.Exchange.throttle", lambda *_: None)

    def answer(path, query):
        if path == "/v1/market/all":
            return [{"market": "KRW-BTC"}]
        assert (path, query["market"]) == ("/v1/candles/minutes/1", "KRW-BTC")
        earlier = [
            each for each in service.candles if each["candle_date_time_utc"] < query["to"][:19]
        ]
        return earlier[::-1][: min(int(query["count"]), 200)]

    service.answer, service.candles = answer, [candle(minute) for minute in range(721)]
    return service


def fetch(upbit, first, stop, progress=None, **options):
    options = {"symbol": "BTC/KRW", "start": at(first), "end": stop and at(stop)} | options
    (file,) = named("upbit", url=upbit.url, **options).fetch(progress)
    return file


def minutes(file):
    return [(time - DAY) // timedelta(minutes=1) for time in pl.read_parquet(file)["time"]]


def test_empty_pages_are_not_the_end_and_real_gaps_are_not_asked_again(upbit):
    traded = [*range(0, 50, 3), *range(600, 650), 690]
    upbit.candles = [candle(minute) for minute in traded]
    steps = []
    bars = read_bars(fetch(upbit, 0, 680, lambda *step: steps.append(step)))
    expected = [("BTC/KRW", at(n), at(n + 1), n + 1) for n in traded[:-1]]
    assert bars.select("symbol", "time", "end", "close").rows() == expected
    assert (steps == sorted(steps), steps[-1]) == (True, ("upbit BTC/KRW", 680, 680))
    upbit.go_offline()
    assert (minutes(fetch(upbit, 0, 680)), upbit.asked) == (traded[:-1], [])


def test_incremental_both_ways(upbit):
    fetch(upbit, 100, 500)
    upbit.names()
    assert minutes(fetch(upbit, 0, 600)) == list(range(600))
    assert upbit.names() == ["all", "1", "1"]


def test_the_unfinished_candle_waits(upbit, clock):
    clock("2025-06-15 12:00:30")
    assert minutes(fetch(upbit, 700, None)) == list(range(700, 720))
    clock("2025-06-15 12:01:30")
    upbit.candles[-1]["candle_acc_trade_volume"] = 9
    assert pl.read_parquet(fetch(upbit, 700, None)).select("time", "volume").row(-1) == (at(720), 9)


def test_empty_answers_are_not_remembered(upbit, cached):
    everything, upbit.candles = upbit.candles, []
    with pytest.raises(InputError, match="no data was found"):
        fetch(upbit, 0, 500)
    assert cached() == []
    upbit.candles = everything[:100]
    assert minutes(fetch(upbit, 0, 500)) == list(range(100))
    upbit.candles = everything
    assert minutes(fetch(upbit, 0, 500)) == list(range(500))


def test_an_interrupted_download_resumes(upbit):
    def interrupt(label, done, total):
        if done >= 400:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch(upbit, 0, 600, interrupt)
    upbit.names()
    assert minutes(fetch(upbit, 0, 600)) == list(range(600))
    assert upbit.names() == ["all", "1"]


@pytest.mark.parametrize(
    ("fault", "wait"),
    [
        ((429, {"Retry-After": 3}, b"Too many"), 3),
        ((502, {}, {"error": {"name": "x", "message": "y"}}), 0.5),
        (None, 0.5),
        (b"<html>Busy</html>", 0.5),
        (b'[{"candle_date_', 0.5),
        (b"", 0.5),
        ((200, {"Content-Length": 999}, b"[]"), 0.5),
    ],
)
def test_a_failed_page_is_retried_and_not_taken_for_a_gap(upbit, waits, fault, wait):
    upbit.faults = [[{"market": "KRW-BTC"}], fault]
    assert minutes(fetch(upbit, 0, 300)) == list(range(300))
    assert waits == [wait]


@pytest.mark.parametrize("status", [400, 403, 418, 451])
def test_lasting_faults_are_not_retried(upbit, status):
    upbit.faults = [status]
    with pytest.raises(InputError, match=f"answered {status}"):
        fetch(upbit, 0, 300)
    assert len(upbit.asked) == 1


def test_offline(upbit, caplog):
    file = fetch(upbit, 100, 200)
    upbit.go_offline()
    assert fetch(upbit, 100, None) == file
    assert "It lacks 2025-06-15 03:20 to 2025-06-15 12:00" in caplog.text
    with pytest.raises(InputError, match="cache lacks 2025-06-15 to 2025-06-15 01:40"):
        fetch(upbit, 0, None)


def test_a_damaged_cache_is_downloaded_again(upbit):
    file = fetch(upbit, 0, 10)
    file.write_bytes(file.read_bytes()[:-20])
    assert minutes(fetch(upbit, 0, 10)) == list(range(10))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"symbol": "BTC/KRX"}, "Did you mean 'BTC/KRW'"),
        ({"symbol": "a/../../../../x"}, "no such market"),
        ({"interval": "7m"}, "no interval 7m. Choose .*5m"),
        ({"exchange": "upbitt"}, "Did you mean 'upbit'"),
        ({"start": None}, "Set `start`"),
    ],
)
def test_refusals(upbit, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        fetch(upbit, 0, 10, **options)
    assert all(lock.parents[4].name == "v1" for lock in tmp_path.rglob(".lock"))


def test_real_pages(upbit, market_data):
    pages = sorted((market_data / "api").glob("upbit_candles_*.json"))
    upbit.candles = [each for page in pages for each in json.loads(page.read_bytes())][::-1]
    file = fetch(upbit, 0, 0, start="2020-02-20", end="2020-02-20 12:00")
    ours = pl.read_parquet(file).select(pl.col("time").dt.strftime("%FT%T"), "close").rows()
    assert ours == [(each["candle_date_time_utc"], each["trade_price"]) for each in upbit.candles]


def test_pages_reach_the_disk_along_the_way_in_case_of_a_kill(upbit, monkeypatch, tmp_path):
    monkeypatch.setattr("outsample.data.sources.exchanges._SECONDS_BETWEEN_SAVES", 0)
    saved = []
    fetch(upbit, 0, 500, lambda *_: saved.extend(map(minutes, tmp_path.rglob("*.parquet"))))
    assert saved == [list(range(count)) for count in (200, 400, 500)]
