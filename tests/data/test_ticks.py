import gzip
import tempfile
import zipfile
from datetime import UTC, date, datetime, timedelta
from itertools import groupby, pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pydantic import TypeAdapter, ValidationError

from outsample import read_bars
from outsample.core.errors import InputError
from outsample.data import archives
from outsample.data.origin import Origin
from outsample.data.ticks import BarSize, holds_trades, is_event_size, read_trades, reading

START = 1_700_000_040  # A whole minute.
SIZES = ["1m", "7s", "5 ticks", "12 volume", "1500 dollars"]
BITMEX = "timestamp,symbol,side,size,price,homeNotional,foreignNotional"


def write(name, rows, header="time,price,size"):
    lines = [header] * bool(header) + [",".join(map(str, row)) for row in rows]
    Path(name).write_text("\n".join(lines) + "\n")
    return Path(name)


def read(*files, every="1m", notes=None, **options):
    whole = Origin("files", [] if notes is None else notes)
    return read_trades([Path(file) for file in files], whole, every=every, **options)


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def random_trades(count, seed=1):
    """Most share their second with another."""
    random = np.random.default_rng(seed)
    times = START + np.cumsum(random.choice([0, 0, 1, 9], count))
    prices, sizes = random.integers(9000, 11000, count) / 100, random.integers(1, 40, count) / 8
    return list(zip(times.tolist(), prices.tolist(), sizes.tolist(), strict=True))


def slow_bars(trades, every):
    amount, _, measure = every.partition(" ")
    if measure:
        weigh = {"ticks": lambda p, s: 1, "volume": lambda p, s: s, "dollars": lambda p, s: p * s}
        spans, bar = [], []
        for time, tied in groupby(trades, lambda trade: trade[0]):
            bar += tied
            if sum(weigh[measure](price, size) for _, price, size in bar) >= float(amount):
                spans.append((at(bar[0][0]), at(time) + timedelta(microseconds=1), bar))
                bar = []
    else:
        length = {"1m": 60, "7s": 7}[every]
        periods = groupby(trades, lambda trade: trade[0] // length * length)
        spans = [(at(start), at(start + length), list(bar)) for start, bar in periods]
    rows = []
    for start, end, bar in spans:
        _, prices, sizes = zip(*bar, strict=True)
        ohlc = prices[0], max(prices), min(prices), prices[-1]
        vwap = float(np.average(prices, weights=sizes))
        rows.append((start, end, *ohlc, sum(sizes), vwap, float(len(bar))))
    names = ["time", "end", "open", "high", "low", "close", "volume", "vwap", "trades"]
    return pl.DataFrame(rows, names, orient="row")


def assert_bars(bars, trades, every="1m"):
    assert_frame_equal(bars.drop("symbol"), slow_bars(trades, every), rel_tol=1e-12)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(archives, "FIRST_BLOCK", 1500)
    monkeypatch.setattr(archives, "BLOCK", 700)
    monkeypatch.setattr(reading, "_IN_MEMORY", 1000)


@pytest.mark.parametrize("cut", range(4))
def test_a_trade_on_the_minute_opens_the_next_bar(cut):
    trades = [(START + s, price, 1) for s, price in [(30, 10), (59, 11), (60, 20), (90, 21)]]
    files = [write(name, part) for name, part in [("b.csv", trades[:cut]), ("a.csv", trades[cut:])]]
    bars = read(*files, symbols=("X",))
    assert bars.select("close", "end").rows() == [(11, at(START + 60)), (21, at(START + 120))]


@settings(max_examples=30)
@given(
    cuts=st.sets(st.integers(1, 19), max_size=4),
    newest_first=st.booleans(),
    every=st.sampled_from(SIZES),
    seed=st.integers(0, 99),
)
def test_bars_do_not_depend_on_how_files_are_cut_named_or_ordered(cuts, newest_first, every, seed):
    trades = random_trades(200, seed)
    parts = [trades[10 * a : 10 * b] for a, b in pairwise([0, *sorted(cuts), 20])]
    names = np.random.default_rng(seed).permutation(len(parts))
    with tempfile.TemporaryDirectory() as folder:
        files = [
            write(f"{folder}/{name}.csv", part[::-1] if newest_first else part)
            for name, part in zip(names, parts, strict=True)
        ]
        assert_bars(read(*sorted(files), every=every, symbols=("X",)), trades, every)


@pytest.mark.parametrize("every", SIZES)
@pytest.mark.parametrize("way", [1, -1])
def test_not_even_rounding_depends_on_chunks(every, way, request):
    file = write("a.csv", [(t, price, size / 7) for t, price, size in random_trades(400)][::way])
    whole = read(file, every=every)
    request.getfixturevalue("small_blocks")
    assert_frame_equal(read(file, every=every), whole, check_exact=True)
    assert (whole["time"] < whole["end"]).all()
    assert (whole["end"] <= whole["time"].shift(-1)).all()


@pytest.mark.usefixtures("small_blocks")
def test_ids_order_ties_in_a_shuffled_file_and_show_repeats():
    trades, notes = random_trades(300), []
    rows = [(*trade, id_) for id_, trade in enumerate(trades)]
    shuffled = [(rows * 2)[row] for row in np.random.default_rng(1).permutation(320)]
    assert_bars(read(write("a.csv", shuffled, "time,price,size,id"), notes=notes), trades)
    assert "Dropped 20 trades that repeated" in notes[-1]


def test_row_numbers_are_not_taken_for_ids():
    trades = random_trades(100)
    rows = [(*trade, row) for row, trade in enumerate(trades[::-1])]
    assert_bars(read(write("a.csv", rows, "time,price,size,id")), trades)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("second", [slice(0, 300), slice(101, 300), slice(50, 90)])
def test_trades_that_two_files_hold_count_once(second):
    trades, notes = [trade for trade in random_trades(150) for _ in range(2)], []
    first = trades[:200] if second.start == 101 else trades
    files = write("b.csv", first), write("a.csv", trades[second][::-1])
    assert_bars(read(*files, symbols=("X",), notes=notes), trades)
    assert f"Dropped {len(first) + len(trades[second]) - 300} trades that repeated" in notes[-1]


def test_overlapping_files_that_disagree_are_refused():
    files = write("a.csv", random_trades(100, 1)), write("b.csv", random_trades(100, 2))
    assert read(*files)["symbol"].unique(maintain_order=True).to_list() == ["a", "b"]
    with pytest.raises(InputError, match=r"\.csv and .\.csv cover the same times with different"):
        read(*files, symbols=("X",))


def test_a_bitmex_dump_gives_each_symbol_its_own_kind_of_vwap():
    first, second = "2020-01-01D00:00:01.000000000", "2020-01-01D00:00:02.5"
    rows = [
        (first, ".BXBT", "Buy", 0, 150, "", ""),
        (first, "ADAZ20", "Buy", 10, 1e-6, 10, 1e-5),
        (second, "ADAZ20", "Buy", 10, 2e-6, 10, 2e-5),
        (first, "ETHUSD_ETH", "Buy", 10, 100, 0.1, 10),
        (second, "ETHUSD_ETH", "Buy", 10, 200, 0.05, 10),
    ]
    file = write("20200101.csv", rows, BITMEX)
    bars = read(file)
    assert bars.select("symbol", "volume").rows() == [("ADAZ20", 20), ("ETHUSD_ETH", 20)]
    assert bars["vwap"].to_list() == pytest.approx([1.5e-6, 20 / 0.15])
    assert read(file, symbols=("ETHUSD_ETH",), inverse=False)["vwap"].to_list() == [150]
    assert read(file, every="20 dollars")["symbol"].to_list() == ["ETHUSD_ETH"]
    with pytest.raises(InputError, match="Did you mean 'ADAZ20'"):
        read(file, symbols=("ADAZ21",))
    with pytest.raises(InputError, match=r"no trades of \.BXBT"):
        read(file, symbols=(".BXBT",))


@pytest.mark.parametrize(
    ("exchange", "symbol", "inverse"),
    [
        ("bitmex", "XBTUSD", True),
        ("bitmex", "ETHUSD", False),
        ("kraken", "XBTUSD", False),
        ("bybit", "BTCUSD", True),
        ("bybit", "BTCUSDT", False),
        ("binance-delivery", "BTCUSD_PERP", True),
    ],
)
def test_names_tell_inverse_contracts(exchange, symbol, inverse):
    rows = [(exchange, symbol, START * 10**6 + n, 0, 100 * n, 1) for n in (1, 3)]
    file = write("a.csv", rows, "exchange,symbol,timestamp,local_timestamp,price,amount")
    assert read(file)["vwap"].item() == pytest.approx(150 if inverse else 200)


def test_zipped_binance_days_are_one_symbol():
    trades = random_trades(100)
    rows = [(id_, p, s, p * s, t * 1000, True, True) for id_, (t, p, s) in enumerate(trades)]
    for day, part in [(14, rows[:50]), (15, rows[50:])]:
        with zipfile.ZipFile(f"BTCUSDT-trades-2023-11-{day}.zip", "w") as archive:
            archive.write(write(f"BTCUSDT-trades-2023-11-{day}.csv", part, ""))
    bars = read(*Path().glob("*.zip"))
    assert set(bars["symbol"]) == {"BTCUSDT"}
    assert_bars(bars, trades)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("way", [1, -1])
def test_local_times_are_right_in_the_hour_that_repeats(way):
    first = int(datetime(2024, 11, 3, 4, tzinfo=UTC).timestamp())
    trades = [(first + n // 2 * 101, 100.0 + n, 1.0) for n in range(300)]
    zone = ZoneInfo("America/New_York")
    rows = [(f"{at(t).astimezone(zone):%Y-%m-%d %H:%M:%S}", p, s) for t, p, s in trades]
    assert_bars(read(write("a.csv", rows[::way]), timezone=zone.key), trades)


@pytest.mark.usefixtures("small_blocks")
def test_a_late_row_decides_whether_days_come_first():
    rows = [("02/01/2024", "09:30:01", 100, 1)] * 200
    header = "Date,Time,Price,Size"
    with pytest.raises(InputError, match="Set `dayfirst`"):
        read(write("a.csv", rows, header))
    bars = read(write("a.csv", [*rows, ("15/01/2024", "09:30:01", 100, 1)], header))
    assert bars["time"].dt.date().to_list() == [date(2024, 1, 2), date(2024, 1, 15)]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((0, 100, 1), "row 251, column 'time': '0' is over 10 years from the other trades"),
        ((START, "dear", 1), "row 251, column 'price': 'dear' is not a"),
        (("", 100, 1), "row 251, column 'time': an empty cell is no time"),
    ],
)
def test_a_bad_row_is_named_wherever_it_lies(row, message):
    trades = random_trades(300)
    with pytest.raises(InputError, match=rf"a\.csv: {message}"):
        read(write("a.csv", [*trades[:250], row, *trades[250:]]))


def test_a_stray_file_is_refused_unless_the_dates_leave_it_out():
    trades = random_trades(50)
    files = write("a.csv", trades), write("b.csv", [("1970-01-01 00:00:01", 100, 1)])
    with pytest.raises(InputError, match=r"b\.csv: the trade at 1970-01-01"):
        read(*files, symbols=("X",))
    day = at(START).date()
    assert_bars(read(*files, symbols=("X",), start=day, end=day), trades)


def test_a_cut_off_dump_is_refused():
    packed = gzip.compress(write("a.csv", random_trades(100_000)).read_bytes(), 1)
    Path("a.csv.gz").write_bytes(packed[:-100])
    with pytest.raises(InputError, match=r"a\.csv\.gz: is cut off"):
        read("a.csv.gz")


def test_too_few_trades_for_a_bar_are_refused():
    with pytest.raises(InputError, match="does not fill one bar of 500t"):
        read(write("a.csv", random_trades(50)), every="500t")


def test_bar_sizes():
    sizes = ["500t", "500 ticks", "0.5 volume", "1e6 dollars", "1d", "1m"]
    check = TypeAdapter(BarSize).validate_python
    assert [is_event_size(check(size)) for size in sizes] == [True] * 4 + [False] * 2
    for size in ("0 ticks", "1e999 dollars", "5 trades", "1M"):
        with pytest.raises(ValidationError, match="is not a"):
            check(size)


@pytest.mark.parametrize(
    ("times", "others", "trades"),
    [
        (["2024-01-02 09:30:01", "2024-01-02 09:30:07"], ["Price", "Volume"], True),
        (["2024-01-02 09:30", "2024-01-02 09:30"], ["Price", "Volume"], True),
        (["2024-01-02 09:00", "2024-01-02 10:00"], ["price", "size"], True),
        (["2024-01-02 09:00", "2024-01-02 10:00"], ["Price", "Volume"], False),
        (["2024-01-02", "2024-01-03"], ["Price", "Volume"], False),
        (["2024-01-02 09:30:01", "2024-01-02 09:30:07"], ["Price", "High", "Vol."], False),
    ],
)
def test_trades_are_told_from_bars_and_series(times, others, trades):
    head = pl.DataFrame({"Date": times} | {name: ["1", "2"] for name in others})
    assert holds_trades(head, {}) is trades


@pytest.mark.parametrize("every", ["1m", "500 ticks", "1e6 dollars"])
def test_the_two_bybit_files_give_the_same_bars(market_data, every):
    files = sorted(market_data.glob("ticks/bybit_*"))
    one, other = (read(file, every=every) for file in files)
    assert_frame_equal(one, other, check_exact=True)
    assert_frame_equal(read(*files, every=every), one, check_exact=True)


def test_bybit_vwap_is_dollars_over_coins(market_data):
    file = market_data / "ticks" / "bybit_BTCUSD_2019-10-01.csv.gz"
    sums = pd.read_csv(file)[["homeNotional", "foreignNotional"]].sum()
    vwap = sums["homeNotional"] / sums["foreignNotional"]
    assert read(file, every="1d")["vwap"].item() == pytest.approx(vwap, rel=1e-6)


def test_futures_trades_agree_with_pandas(market_data):
    file = market_data / "ticks" / "es_futures_ticks_2013-09.csv.gz"
    trades = pd.read_csv(file, index_col=0, parse_dates=True).tz_localize("America/Chicago")
    periods = trades.tz_convert("UTC").resample("5min")
    expected = periods["Price"].ohlc().assign(volume=periods["Volume"].sum()).dropna()
    bars = read(file, every="5m", timezone="America/Chicago")
    assert bars["time"].to_list() == expected.index.to_list()
    np.testing.assert_array_equal(bars[list(expected)].to_numpy(), expected.to_numpy())


def test_vwap_stays_harmonic_in_bars_made_by_session():
    rows = [("BTCUSD_PERP", START + s, price, 1) for s, price in [(60, 100), (120, 300), (999, 1)]]
    file = write("a.csv", rows, "symbol,time,price,size")
    assert read_bars(file, every="5m", calendar="24/7")["vwap"][0] == pytest.approx(150)
