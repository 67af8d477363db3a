import gzip
from datetime import UTC, date, datetime, timedelta
from hashlib import sha256
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
import pytest

from outsample.core.errors import InputError
from outsample.data import read_bars
from outsample.data.sources import Binance

HEADER = (
    "open_time,open,high,low,close,volume,close_time,quote_volume,count,taker_buy_volume,"
    "taker_buy_quote_volume,ignore\n"
)
KLINE = "{t},10,12,9,11,2,{last},21,5,1,10,0\n"
TRADES = {
    "trades": "{t},10.5,2,21,{t},True,True\n",
    "aggTrades": "{t},10.5,2,7,8,{t},True,True\n",
}


def hours(first, days):
    start = datetime.fromisoformat(first).replace(tzinfo=UTC)
    return [start + timedelta(hours=n) for n in range(24 * days)]


def lines(times, row=KLINE):
    scaled = ((time.timestamp(), 10**6 if time.year >= 2025 else 1000) for time in times)
    return "".join(
        row.format(t=int(t * unit), last=int((t + 3600) * unit) - 1) for t, unit in scaled
    )


def publish(service, period, text, market="spot", content="1h", symbol="BTCUSDT"):
    name, packed = f"{symbol}-{content}-{period}", BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        archive.writestr(f"{name}.csv", text)
    shelf = f"{content}/{symbol}" if content in TRADES else f"klines/{symbol}/{content}"
    path = f"/data/{market}/{'monthly' if len(period) == 7 else 'daily'}/{shelf}/{name}.zip"
    service.files[path] = packed.getvalue()
    digest = sha256(packed.getvalue()).hexdigest()
    service.files[f"{path}.CHECKSUM"] = f"{digest}  {name}.zip\n".encode()
    return path


def fetch(service, start, end, **options):
    options = {"symbol": "BTCUSDT", "interval": "1h"} | options
    return Binance(url=service.url, start=start, end=end, **options).fetch()


def periods(service):
    return [name[:-4].split("-", 2)[2] for name in service.names() if name.endswith(".zip")]


def test_months_then_days_across_the_change_to_microseconds(service):
    december = [time for time in hours("2024-12-01", 31) if time.day != 24]
    publish(service, "2024-12", lines(reversed(december)))
    for day in ("2024-11-30", "2024-12-24", "2025-01-01"):
        publish(service, day, lines(hours(day, 1)))
    files = fetch(service, "2024-11-30", "2025-01-01")
    assert periods(service) == ["2024-11-30", "2024-12", "2024-12-24", "2025-01-01"]
    bars = read_bars(files)
    assert bars["time"].to_list() == hours("2024-11-30", 33)
    assert (bars["end"] - bars["time"]).unique().to_list() == [timedelta(hours=1)]
    row = bars.select("symbol", "open", "high", "low", "close", "volume", "vwap", "trades").unique()
    assert row.rows() == [("BTCUSDT", 10, 12, 9, 11, 2, 10.5, 5)]
    service.go_offline()
    assert (fetch(service, "2024-11-30", "2025-01-01"), service.asked) == (files, [])


def test_days_stand_in_for_a_late_month_and_today_is_left_alone(service, clock):
    clock("2025-03-02 09:00")
    for number in range(30):
        day = str(date(2025, 2, 1) + timedelta(number))
        publish(service, day, lines(hours(day, 1)))
    files = fetch(service, "2025-02-01", None)
    assert pl.read_parquet(files)["time"].to_list() == hours("2025-02-01", 29)


def test_a_month_replaces_its_cached_days_without_repeating_them(service):
    publish(service, "2024-02-03", lines(hours("2024-02-03", 1)))
    publish(service, "2024-02", lines(hours("2024-02-01", 29)))
    fetch(service, "2024-02-03", "2024-02-03")
    files = fetch(service, "2024-02-01", "2024-02-29")
    assert pl.read_parquet(files)["time"].to_list() == hours("2024-02-01", 29)


@pytest.mark.parametrize(("market", "header"), [("um", ""), ("um", HEADER), ("cm", HEADER)])
def test_futures(service, market, header):
    publish(service, "2023-01-05", header + lines(hours("2023-01-05", 1)), f"futures/{market}")
    bars = read_bars(fetch(service, "2023-01-05", "2023-01-05", market=market))
    assert bars["time"].to_list() == hours("2023-01-05", 1)
    assert ("vwap" in bars) == (market == "um")


@pytest.mark.parametrize("dataset", TRADES)
def test_trades_with_a_day_missing_from_their_month(service, dataset):
    month = [time for time in hours("2025-02-01", 28) if time.day != 9]
    symbols = ("BTCUSDT", "ETHUSDT")
    for symbol in symbols:
        for period, times in [("2025-02", month), ("2025-02-09", hours("2025-02-09", 1))]:
            publish(service, period, lines(times, TRADES[dataset]), content=dataset, symbol=symbol)
    files = fetch(service, "2025-02-01", "2025-02-28", dataset=dataset, symbol=symbols)
    assert all(file.read_bytes() in service.files.values() for file in files)
    bars = read_bars(files, every="1h")
    assert bars["time"].to_list() == hours("2025-02-01", 28) * 2
    assert tuple(bars["symbol"].unique().sort()) == symbols


@pytest.mark.parametrize("checksum", [b"0" * 64, b"", 404])
def test_nothing_unverified_enters_the_cache(service, cached, checksum):
    path = publish(service, "2024-01-05", lines(hours("2024-01-05", 1)))
    service.files[f"{path}.CHECKSUM"] = checksum
    with pytest.raises(InputError, match="checksum"):
        fetch(service, "2024-01-05", "2024-01-05")
    assert cached() == []


@pytest.mark.parametrize(
    ("text", "cause"), [("", "no data"), (HEADER, "no data"), ("1,2", "layout")]
)
def test_an_empty_or_foreign_dump_is_not_data(service, cached, text, cause):
    publish(service, "2024-01-05", text)
    with pytest.raises(InputError, match=cause):
        fetch(service, "2024-01-05", "2024-01-05")
    assert cached() == []


def test_a_real_month(service, market_data):
    real = market_data / "multi_asset/binance_futures_2023-02/LINKUSDT-1m-2023-02.csv.gz"
    publish(service, "2023-02", gzip.decompress(real.read_bytes()), "futures/um", "1m", "LINKUSDT")
    files = fetch(
        service, "2023-02-01", "2023-02-28", symbol="linkusdt", market="um", interval="1m"
    )
    ours = pl.read_parquet(files).select(pl.col("time").dt.epoch("ms"), "close", "volume", "trades")
    assert ours.rows() == pl.read_csv(real).select("open_time", "close", "volume", "count").rows()
