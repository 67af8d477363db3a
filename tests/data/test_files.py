# ruff: noqa: RUF001 (other alphabets are meant)
import gzip
import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from outsample.core.bars import PRICES
from outsample.core.errors import InputError
from outsample.data import read_bars, write_bars
from outsample.data.origin import Origin
from outsample.data.rows import read_rows
from outsample.data.symbols import default_names
from outsample.data.tables import file_chunks, file_table, head_table

HEADER = "Date,Open,High,Low,Close,Volume"
BARS = [(1200.5, 1300.25, 1100.5, 1250.75, 1500.0), (1250.5, 1400.25, 1200.5, 1350.75, 2500.0)]
DAYS = [date(2024, 1, 30), date(2024, 1, 31)]
ROWS = [",".join(map(str, (day, *bar))) for day, bar in zip(DAYS, BARS, strict=True)]
PLAIN = "\n".join([HEADER, *ROWS]) + "\n"
RECORDS = [
    dict(zip(HEADER.split(","), (str(d), *b), strict=True)) for d, b in zip(DAYS, BARS, strict=True)
]


def saved(text, name="x.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def rows_of(path, **options):
    origin = Origin(path.name)
    options = {"columns": {}, "timezone": None, "dayfirst": None} | options
    return read_rows(file_table(path, origin), origin, **options)


def assert_usual(path):
    rows = rows_of(path).drop_nulls("time").sort("time")
    assert rows.select(*PRICES, "volume").rows() == BARS
    assert rows["time"].dt.date().to_list() == DAYS


def times_of(*stamps, **options):
    path = saved("Date;Close\n" + "".join(f"{stamp};1.5\n" for stamp in stamps))
    return rows_of(path, **options)["time"].dt.replace_time_zone(None).to_list()


@pytest.mark.parametrize(
    "text",
    [
        *(PLAIN.replace(",", separator) for separator in (";", "\t", "|", ", ", "  ")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n")),
        PLAIN.replace(",", ";").replace(".", ","),
        "sep=;\n" + PLAIN.replace(",", ";"),
        f'Prices of "A, Inc.\nExported,2024-02-01,2\n\n{PLAIN}\nTotal,,,,,4000\nSource: a, b\n',
        "\n".join([HEADER, ",USD,USD,USD,USD,shares", *ROWS]),
        "\n".join([HEADER, ROWS[0], HEADER, ROWS[1]]),
        "\n".join(ROWS),
        "\n".join(row.replace(",", ",00:00,", 1) for row in ROWS),
        "\n".join([HEADER.removeprefix("Date,"), *ROWS]),
        '"Datum","Zuletzt","Eröffn.","Hoch","Tief","Vol.","+/- %"\n'
        '"31.01.2024","1.350,75","1.250,5","1.400,25","1.200,5","2,5K","8,00%"\n'
        '"30.01.2024","1.250,75","1.200,5","1.300,25","1.100,5","1,50K","-0,1%"\n',
        f'{HEADER}\n"Jan 30, 2024","$1,200.50","$1,300.25","$1,100.50","$1,250.75","1,500"\n'
        '"Jan 31, 2024", "$1,250.50","$1,400.25","$1,200.50","$1,350.75",0.0025M\n',
        json.dumps(RECORDS, indent=2),
        json.dumps({"status": "ok", "data": {"bars": RECORDS}}),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps([list(record.values()) for record in RECORDS]),
        *(
            pd.DataFrame(RECORDS).set_index("Date").to_json(orient=orient)
            for orient in ("split", "columns", "index", "table")
        ),
    ],
)
def test_dialects_give_the_same_rows(text):
    assert_usual(saved(text))


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        (HEADER, "utf-16"),
        (HEADER, "utf-8-sig"),
        ("日期,开盘,最高,最低,收盘,成交量", "gbk"),
        ("日期,开盘价(元),最高价(元),最低价(元),收盘价(元),成交量(股)", "gbk"),
        ("날짜,시가,고가,저가,종가,거래량", "utf-8"),
        ("日付,始値,高値,安値,終値,出来高", "cp932"),
        ("Datum,Eröffnung,Hoch,Tief,Schluss,Volumen", "cp1252"),
        ("Date,Ouv.,Plus Haut,Plus Bas,Dernier,Vol.", "utf-8"),
        ("Fecha,Apertura,Máximo,Mínimo,Último,Vol.", "cp1252"),
        ("Data,Abertura,Máxima,Mínima,Último,Vol.", "utf-8"),
        ("Data,Apertura,Massimo,Minimo,Ultimo,Vol.", "utf-8"),
        ("Дата,Откр.,Макс.,Мин.,Цена,Объём", "cp1251"),
        ("Tarih,Açılış,Yüksek,Düşük,Şimdi,Hac.", "utf-8"),
        ("date,1. open,2. high,3. low,4. close,5. volume", "utf-8"),
    ],
)
def test_languages_and_encodings(header, encoding):
    assert_usual(saved(PLAIN.replace(HEADER, header), encoding=encoding))


def test_containers_are_told_by_their_bytes():
    Path("x.csv.gz").write_bytes(gzip.compress(PLAIN.encode("utf-16")))
    with ZipFile("x.zip", "w") as archive:
        archive.writestr("x.json", json.dumps(RECORDS))
    pl.DataFrame(RECORDS).write_ipc("feather.csv")
    for name in ("x.csv.gz", "x.zip", "feather.csv"):
        assert_usual(Path(name))


@pytest.mark.parametrize(
    "stamp",
    [
        *("1/31/24 1:30 PM", "31-Jan-24 13:30", "31 janv. 2024 13:30", "31 янв. 2024 г. 13:30"),
        *('"Wed, January 31, 2024 1:30:00 pm"', "31 de enero de 2024 13:30", "20240131 133000"),
        *("2024年1月31日 13:30", "2024. 1. 31. 오후 1:30", "2024-01-31D13:30:00.000000000"),
        *("45322.5625", "2024-01-31 08:30 EST", "31.01.2024 15:30:00.000 GMT+0200"),
        *("20240131133000000", "2024-01-31 1:30pm", "2024/01/31-13:30"),
    ],
)
def test_spellings_of_one_time(stamp):
    assert times_of(stamp, dayfirst=False if stamp.startswith("1/") else None) == [
        datetime(2024, 1, 31, 13, 30)
    ]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d/%m/%y", "%y/%m/%d"])
@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-01", periods=30, freq="MS"),
        pd.bdate_range("2024-03-01", "2024-03-12"),
        pd.date_range("2024-03-01", periods=60, freq="h"),
    ],
)
def test_spacing_tells_the_day_from_the_month(spelling, times):
    assert times_of(*times.strftime(f"{spelling} %H:%M")) == list(times)


@pytest.mark.parametrize("clock", ["9", "900", "090000", "9:00 AM", "0.375"])
def test_a_clock_beside_its_date(clock):
    rows = rows_of(saved(f"Date,Time,Close\n20240131,{clock},1.5"))
    assert rows["time"].to_list() == [datetime(2024, 1, 31, 9, tzinfo=UTC)]


def test_ambiguous_numbers_name_their_option():
    for text in ("Datum;Schluss\n30.01.2024;1.234", "Date;Close\n2024-01-30;1,234"):
        path = saved(text)
        with pytest.raises(InputError, match=r"row 1.*`decimal`"):
            rows_of(path)
        assert {rows_of(path, decimal=mark)["close"][0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("<!DOCTYPE html><html>", "web page"),
        ('[{"time": 1', "not whole JSON"),
        ('{"error": "limit"}', "no list of bars"),
        (PLAIN.replace("1350.75", "1,350.75"), "beyond the header"),
        (PLAIN.replace("1350.75", '"13,50.75"'), "not a finite number"),
        ("1706572800,1,9,4,5,3\n1706659200,2,8,5,6,3", "`columns"),
        ("Id,Weight\n1,2.5", "not look like a file of prices"),
    ],
)
def test_bad_files_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        rows_of(saved(text))


@pytest.mark.parametrize("swap", [False, True])
def test_two_level_headers_give_a_long_table(swap):
    one = pd.DataFrame(RECORDS).set_index("Date")
    wide = pd.concat({"A": one, "LOW": one * 2}, axis=1, names=["Ticker", "Price"])
    wide = wide.swaplevel(axis=1) if swap else wide
    wide.to_csv("x.csv")
    wide.to_parquet("x.parquet")
    for source in (wide, "x.csv", "x.parquet"):
        assert read_bars(source).select("symbol", "close").rows() == [
            (symbol, bar[3] * times) for symbol, times in (("A", 1), ("LOW", 2)) for bar in BARS
        ]


@pytest.mark.parametrize(
    ("header", "symbols"), [("DGS10", ["DGS10"]), ("Close", ["x"]), ("A,B", ["A", "B"])]
)
def test_a_close_only_file_is_a_series(header, symbols):
    lines = [f"DATE,{header}", *(f"{day}{f',{day.day}.5' * len(symbols)}" for day in DAYS)]
    assert read_bars(saved("\n".join(lines))).select("symbol", *PRICES).rows() == [
        (symbol, *[day.day + 0.5] * 4) for symbol in symbols for day in DAYS
    ]


def closes(header, *rows):
    if "Volume" not in header:
        header, rows = f"{header},Volume", [f"{row},5" for row in rows]
    lines = (f"2024-01-{day:02},{row}" for day, row in enumerate(rows, 1))
    bars = read_bars(saved("\n".join([f"Date,{header}", *lines])))
    write_bars(bars, "again.csv")
    np.testing.assert_allclose(read_bars("again.csv")["close"], bars["close"])
    return pytest.approx(bars["close"].to_list())


def test_splits_and_dividends_count_once():
    events = "Close,Dividends,Stock Splits"
    assert closes(events, "200,0,0", "100,0,2", "99,1,0", "99,0,0") == [99] * 4
    assert closes(events, "99,0,0", "99,0,2", "99,1,0", "99,0,0") == [99] * 4
    assert closes(f"{events},Adj Close", "200,0,0,99", "100,0,2,99", "99,1,0,99") == [99] * 3
    assert closes("close,pre_close,adj_factor", "10,10,1", "9,8,1.25", "9,9,1.25") == [8, 9, 9]
    assert closes("Close,Splits", "3,", "2,3:2") == [2, 2]
    assert closes("close,adj_factor", "10,1", "8,1.25") == [8, 8]
    assert closes("close,adj_factor", "8,1", "8,1.25") == [8, 8]


def test_a_previous_close_across_missing_rows_is_no_event():
    assert closes("close,pre_close", "10,9", "12,11", "9,11", "9,9") == [10, 12, 9, 9]


def test_a_roll_is_not_profit_and_contracts_side_by_side_are_symbols():
    assert closes("Close,Contract", "100,H4", "110,H4", "220,M4", "230,M4") == [200, 220, 220, 230]
    lines = [f"{day},{name},{day.day}" for day in DAYS for name in ("H4", "M4")]
    bars = read_bars(saved("\n".join(["Date,Contract,Close", *lines])))
    assert bars["symbol"].to_list() == ["H4", "H4", "M4", "M4"]


def test_a_flat_bar_is_empty_only_at_the_old_price_or_with_no_trades():
    header = "Open,High,Low,Close,Volume"
    assert closes(header, "1,3,1,2,5", "2,2,2,2,0", "3,3,3,3,0", "1,4,1,4,5") == [2, 3, 4]
    assert closes(f"{header},trades", "1,3,1,2,5,1", "3,3,3,3,0,0", "1,4,1,4,5,1") == [2, 4]


@pytest.mark.parametrize(
    ("stems", "names"),
    [
        ("BTCUSDT-1m-2023-02 BTCUSDT-1m-2023-03-01 ETHUSDT-1m-2023-02", "BTCUSDT BTCUSDT ETHUSDT"),
        ("upbit_KRW-ETH_1m_2021-05 spy_2020 spy_2021 GC_F 600519", "KRW-ETH spy spy GC_F 600519"),
        ("BTC-1m-2023-02 BTC-5m-2023-02 run_1 run_2", "BTC-1m BTC-5m run_1 run_2"),
        ("20190801 2019-08-02", "asset asset"),
    ],
)
def test_symbols_come_from_file_names(stems, names):
    assert default_names(stems.split(), ()) == names.split()


@pytest.mark.parametrize("name", ["Tuë Vôvô-Maçgövö", "A 👨 ✅", "沪深300"])
def test_utf8_is_never_taken_for_another_encoding(name):
    lines = [f"{HEADER},Symbol", *(f"{row},{name}" for row in ROWS)]
    assert rows_of(saved("\n".join(lines)))["symbol"].to_list() == [name, name]


def test_names_are_never_patterns():
    lines = [f"{HEADER},*,^a$,a,a", *(f"{row},1,2,3,4" for row in ROWS)]
    assert read_bars(saved("\n".join(lines))).row(0)[-4:] == (1, 2, 3, 4)


@pytest.mark.parametrize("separator", [",", ";"])
def test_chunks_do_not_depend_on_where_blocks_end(separator, monkeypatch):
    lines = [f"{1706693400 + n},{n}.5,{n}" for n in range(300)]
    text = "\n".join(["time,price,size", *lines, "End"]).replace(",", separator)
    path, origin = saved(text.replace(".", ",") if separator == ";" else text), Origin("x")
    whole = path.read_bytes()
    blocks = [whole[start : start + 333] for start in range(0, len(whole), 333)]
    monkeypatch.setattr("outsample.data.tables.blocks", lambda *_: iter(blocks))
    chunks = pl.concat(file_chunks(path, origin, ["price"], {"price": pl.Float64}))
    assert_frame_equal(chunks, pl.DataFrame({"price": np.arange(300) + 0.5}))


ZONES = {"histdata": -5, "pyupbit": 9, "tongdaxin": 8}


def test_real_exports_match_their_expected_values(market_data):
    folder = market_data / "formats"
    for name, truth in json.loads((folder / "expected.json").read_text()).items():
        path, origin = folder / name, Origin(name)
        trades = "size" in head_table(path, origin).columns
        # The expected closes are unadjusted.
        table = file_table(path, origin).drop("Adj Close", strict=False)
        rows = read_rows(table, origin, columns={}, timezone=None, dayfirst=None)
        assert rows.height == truth["rows"], name
        rows = rows.drop_nulls("close").sort("time", maintain_order=True)
        assert rows.height == truth.get("rows_with_value", truth["rows"]), name
        for row, side in ((0, "first"), (-1, "last")):
            time = datetime.fromisoformat(truth[f"{side}_time"])
            if time.tzinfo is None or name.startswith("yfinance"):
                time = time.replace(tzinfo=UTC) - timedelta(hours=ZONES.get(name.split("_")[0], 0))
            assert rows["time"][row] == time, name
            assert rows["close"][row] == pytest.approx(truth[f"{side}_close"]), name
        if not trades:
            assert read_bars(path).height >= 0.99 * rows.height, name


def test_real_series_and_saved_answers_read_with_no_options(market_data):
    for path in (market_data / "fred").iterdir():
        theirs = pd.read_csv(path, na_values=".").dropna().iloc[:, 1]
        ours = read_bars(path)
        assert (ours["symbol"][0], ours["close"].to_list()) == (path.stem, theirs.to_list())
    sizes = {path.name[:18]: read_bars(path).height for path in (market_data / "api").glob("[by]*")}
    assert sorted(sizes.values()) == [49, 143, 1440]
    assert read_bars(market_data / "api/upbit*").height == 240
    kaggle = market_data / "multi_asset/gresearch"
    assert read_bars(kaggle / "example_test.csv")["symbol"].n_unique() == 14
    with pytest.raises(InputError, match="not look like a file of prices"):
        read_bars(kaggle / "asset_details.csv")
