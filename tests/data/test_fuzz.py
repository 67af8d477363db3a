# ruff: noqa: RUF001 (other alphabets are meant)
"""Spoilt files give sound bars or an `InputError`. `FUZZ_CASES=5000` tries more of them."""

import gzip
import json
import os
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
import pytest
from workbooks import sheet_xml, write_workbook

from outsample.core.bars import COLUMNS, TIME
from outsample.core.errors import InputError
from outsample.data import read_bars

CASES = int(os.environ.get("FUZZ_CASES", 30))
CELLS = [
    *("", " ", "0", "-1", "1e308", "-1e308", "1e-320", "9" * 30, str(2**63 - 1), str(-(2**63))),
    *("nan", "inf", "#N/A", "1,234", "1.234,5", "(5)", "3:2", "1K", "१२", "１２", "true", "1e18"),
    *("0000-00-00", "1000-01-02", "1970-01-01", "9999-12-31", "9999-12-31T23:59:59-12:00", "1/2/3"),
    *("2024-02-30", "24:00", "99:99", "20240131", "999999", "45000.5", "Jan-24", "1700000000"),
    *(
        '"',
        '"a\nb"',
        "\0",
        "\x1f",
        "\r",
        "{",
        "{}",
        "*",
        "^a$",
        "=1+1",
        "<script>",
        "😀",
        "x" * 300,
    ),
]
NAMES = [
    *("", "time", "date", "end", "symbol", "open", "close", "Adj Close", "volume", "vwap", "price"),
    *("size", "id", "trades", "contract", "Dividends", "Stock Splits", "pre_close", "adj_factor"),
    *("Name", "Ticker", "close_time", "stamped_close", "basket_weight", "homeNotional", "exchange"),
    *("Time (UTC+8)", "Time (EST)", "收盘", "_due", "_weight", "literal", "index", "('a', 'b')"),
]
OPTIONS = [
    *[{}] * 6,
    *({"every": every} for every in ("1h", "1d", "1w", "5 ticks", "100 dollars")),
    *({"calendar": calendar} for calendar in ("24/5", "XNYS")),
    *({"timezone": "America/New_York"}, {"stamp": "close"}, {"decimal": ","}, {"dayfirst": True}),
    *({"symbol": "A"}, {"start": "2024-01-05"}, {"columns": {"close": "open"}}),
]
TYPES = [
    *(pl.Float64, pl.Float32, pl.Int64, pl.UInt64, pl.Int8, pl.Int128, pl.Decimal(38, 4), pl.Date),
    *(pl.Boolean, pl.Binary, pl.Categorical, pl.Time, pl.Duration("ms"), pl.List(pl.String), TIME),
    *(pl.Datetime("ms"), pl.Datetime("ns", "Asia/Tokyo"), pl.Struct({"a": pl.String}), pl.Null),
]


def sound_table(random):
    """Rows of text, with a header first."""
    step, spelling = random.choice(
        [
            (timedelta(days=1), random.choice(["%Y-%m-%d", "%m/%d/%Y", "%Y%m%d", "%d %b %y"])),
            (timedelta(days=random.choice([7, 31])), "%Y-%m-%d"),
            (timedelta(minutes=30), random.choice(["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", ""])),
        ]
    )
    times = [
        datetime(2024, 1, 2) + step * n for n in range(random.choice([1, 2, 3, 30, 30, 30, 30]))
    ]
    stamps = [
        f"{time:{spelling}}" if spelling else str((time - datetime(1970, 1, 1)) // timedelta(0, 1))
        for time in times
    ]
    header, *patterns = random.choice(
        [
            ("time,open,high,low,close,volume", "{t},{p}.5,{p}.75,{p}.25,{p}.5,10"),
            ("date,symbol,close,vwap,x", "{t},A,{p}.5,{p},1", "{t},B,{p}.25,{p},2"),
            ("Date,SPY,QQQ", "{t},{p}.5,{p}.25"),
            ("time,open,close,Dividends,Adj Close", "{t},{p}.5,{p}.25,0,{p}"),
            ("Price,Close,Close\nTicker,A,B\nDate,,", "{t},{p}.5,{p}.25"),
            ("time,price,size", "{t},{p}.5,2", "{t},{p}.25,1"),
            ("timestamp,symbol,id,price,size,homeNotional", "{t},A,{p},{p}.5,2,0.02"),
        ]
    )
    lines = [each.format(t=t, p=100 + n) for n, t in enumerate(stamps) for each in patterns]
    return [line.split(",") for line in [*header.splitlines(), *lines]]


def spoil_table(rows, random):
    row, cell = random.choice(rows), random.choice(CELLS)
    place = random.randrange(len(row) or 1)
    match random.randrange(9):
        case 0 | 1:
            row[place : place + 1] = [cell]
        case 2:
            for each in rows[1:]:
                each[place : place + 1] = [cell]
        case 3:
            rows[0][place : place + 1] = [random.choice(NAMES)]
        case 4 | 5:
            rows[0].append(random.choice(NAMES))
            copies = random.random() < 0.5
            for each in rows[1:]:
                each.extend(each[place : place + 1] if copies else [cell])
        case 6:
            rows.insert(random.randrange(len(rows)), row[: random.choice([0, place, None])])
        case 7:
            rows[:] = random.choice([rows[1:] or rows, rows[:1], rows[:1] + rows[:0:-1]])
        case 8:
            for each in random.choice([rows, [row]]):
                del each[place : place + 1]


def spoil_bytes(content, random):
    place = random.randrange(len(content) + 1)
    before, after = content[:place], content[place:]
    noise = random.randbytes(random.choice([1, 1, 4]))
    return random.choice([before, before + noise + after[len(noise) :], before + noise + after])


def as_text(rows, random):
    separator, newline = random.choice(",,,;\t| "), random.choice(["\n", "\n", "\r\n", "\r"])
    text = "".join(separator.join(row) + newline for row in rows)
    return text.encode(random.choice(["utf-8"] * 6 + ["utf-16", "gb18030"]))


def as_gzip(rows, random):
    return gzip.compress(as_text(rows, random), mtime=0)


def as_zip(rows, random):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("x.csv", as_text(rows, random))
    return file.getvalue()


def as_json(rows, random):
    records = [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]
    columns = {name: [record.get(name) for record in records] for name in rows[0]}
    split = {"columns": rows[0], "index": list(range(len(records))), "data": rows[1:]}
    odd = random.choice([None, [], {}, [[]], 1, "\ud800", {"meta": 1, "indicators": 1}])
    layouts = [records, rows, rows[1:], columns, split, {"A": records, "B": records}]
    layouts += [[*records, odd], [*rows, [odd]], columns | {"close": odd}, split | {"index": odd}]
    return json.dumps(random.choice(layouts)).encode()


def as_workbook(rows, random):
    sheet = sheet_xml(rows).encode()
    write_workbook(file := BytesIO(), random.choice([sheet] * 5 + [spoil_bytes(sheet, random)]))
    return file.getvalue()


def as_frame(rows, random):
    columns = {}
    for place, name in enumerate(rows[0]):
        cells = pl.Series(["".join(row[place : place + 1]) for row in rows[1:]], dtype=pl.String)
        for dtype in random.choices([pl.Int64, *TYPES], k=2 * (random.random() < 0.3)):
            try:
                cells = cells.cast(dtype, strict=False)
            except pl.exceptions.PolarsError:
                break
        columns[name] = cells
    return pl.DataFrame(columns)


def as_parquet(rows, random):
    as_frame(rows, random).write_parquet(file := BytesIO())
    return file.getvalue()


def as_feather(rows, random):
    as_frame(rows, random).write_ipc(file := BytesIO())
    return file.getvalue()


WRITERS = {
    "csv": as_text,
    "csv.gz": as_gzip,
    "zip": as_zip,
    "json": as_json,
    "xlsx": as_workbook,
    "parquet": as_parquet,
    "feather": as_feather,
}


def is_read(suffix, seed):
    random = Random(f"{suffix} {seed}")
    rows = sound_table(random)
    for _ in range(random.choice([0, 1, 1, 1, 2, 3])):
        spoil_table(rows, random)
    content = WRITERS[suffix](rows, random)
    file = Path(f"{seed}.{suffix}")
    file.write_bytes(spoil_bytes(content, random) if random.random() < 0.2 else content)
    try:
        bars = read_bars(file, **random.choice(OPTIONS))
    except InputError as error:
        assert str(error).startswith(file.name)  # noqa: PT017 (either outcome is right)
        return False
    assert bars.height
    assert bars.columns[: len(COLUMNS)] == list(COLUMNS)
    assert bars[COLUMNS].equals(bars[COLUMNS].drop_nulls().sort("symbol", "time"))
    assert not bars["symbol", "time"].is_duplicated().any()
    assert all(bars[name].is_finite().all() for name in COLUMNS[3:])
    assert ((bars["end"] > bars["time"]) & (bars["high"] >= bars["low"])).all()
    return True


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", WRITERS)
def test_a_spoilt_file_gives_sound_bars_or_a_refusal(suffix):
    assert {is_read(suffix, seed) for seed in range(CASES)} == {True, False}
