"""Each limit is passed in one other process, whose memory would not hold what is asked for."""

import gzip
import json
import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from workbooks import sheet_xml, write_workbook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's data")

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
from outsample.data import Data, Simulated, carry_forward, read_bars

def filled(path):
    market = Data(path=path, calendar="24/7").load()
    return carry_forward(market.bars, market.sessions, 10**12)

for case in sys.argv[1:]:
    try:
        outcome = f"{len(eval(case))} rows"
    except ValueError as error:
        outcome = f"{type(error).__name__}: {error}"
    print(json.dumps([case, outcome]), flush=True)
"""
CASES = {
    "filled('sparse.csv')": "InputError: Carrying prices .* more than 20,000,000 bars",
    "read_bars('daily.csv', every='1us')": "InputError: .* 1us bars cannot be made",
    "read_bars('trades.csv', every='1us')": "^3 rows",
    "Simulated(symbols=2, periods=25_000_001, every='1s')": "over the limit of 50,000,000",
    "Simulated(periods=50_000_000, every='1s').ticks()": "InputError: .* limit of 50,000,000",
    "Simulated(symbols=100_001, periods=1)": "less than or equal to 100000",
    "read_bars('symbols.csv')": "InputError: .* 100,001 symbols, over the limit of 100,000",
    "read_bars('traded_symbols.csv')": "InputError: .* symbols, over the limit of 100,000",
    "read_bars('bomb.csv.gz')": "InputError: .* over 200 times its size",
    "read_bars('bomb.zip')": "InputError: .* over 200 times its size",
    "read_bars('bomb.xlsx')": "InputError: .* over 200 times its size",
    "read_bars('far.xlsx')": "InputError: .* 17,179,869,184 cells, over the limit of 100,000,000",
    "read_bars('long.parquet')": "InputError: .* rows, over the limit of 500,000,000",
    "read_bars('wide.csv')": "InputError: .* 20,001 columns, over the limit of 20,000",
    "read_bars('wide.json')": "InputError: .* 20,001 columns, over the limit of 20,000",
    "read_bars('wide.feather')": "InputError: .* 20,001 columns, over the limit of 20,000",
    "read_bars('titles.csv')": "InputError: .* does not look like a file of prices",
    "read_bars('endless.csv')": "InputError: .* runs on for over 64 MB",
    "read_bars('deep.json')": "InputError: .* is not whole JSON",
    # What spreadsheets leave behind is within the limits.
    "read_bars('empty_columns.csv')": "^2 rows",
    "read_bars('empty_rows.csv')": "^2 rows",
}
DAILY = "date,close\n2024-01-02,1.5\n2024-01-03,2.5\n"


def write_texts():
    # Each symbol alone is under the limit of filling, and two of them are over the cap.
    seconds = [1_700_000_000 + n for n in (0, 1, 2, 19_000_000)]
    sparse = "".join(f"{second},{symbol},1.5\n" for symbol in "ABC" for second in seconds)
    names = [f"c{n}" for n in range(19_999)]
    texts = {
        "daily.csv": DAILY,
        "sparse.csv": "time,symbol,close\n" + sparse,
        "trades.csv": "time,price,size\n" + "".join(f"{second},1.5,1\n" for second in seconds[1:]),
        "symbols.csv": "date,symbol,close\n"
        + "".join(f"2024-01-02,S{n},1.5\n" for n in range(100_001)),
        "traded_symbols.csv": "time,symbol,price,size\n"
        + "".join(f"1700000000,S{n},1.5,1\n" for n in range(200_000)),
        "wide.csv": DAILY.replace("close", ",".join(["close", *names])),
        "wide.json": json.dumps({name: ["1", "2"] for name in ("date", "close", *names)}),
        "titles.csv": "Remark,here\n" * 200 + DAILY,
        "deep.json": "[" * 100_000,
        "empty_columns.csv": DAILY.replace("\n", "," * 16_382 + "\n"),
        "empty_rows.csv": DAILY + ",\n" * 1_048_573,
        "endless.csv": DAILY + "2024-01-04,3.5\n" * 300 + "9",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    os.truncate("endless.csv", 100 << 20)


def write_packed():
    rows = b"2024-01-04,3.5\n" * 700_000
    Path("bomb.csv.gz").write_bytes(gzip.compress(DAILY.encode()) + gzip.compress(rows) * 1000)
    with ZipFile("bomb.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("x.csv", DAILY.encode() + rows * 8)
    cells = [line.split(",") for line in DAILY.split()]
    write_workbook("bomb.xlsx", sheet_xml(cells, "<row/>" * 10_000_000))
    last_cell = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    write_workbook("far.xlsx", sheet_xml(cells, last_cell))
    feather.write_feather(pa.table({f"c{n}": pa.nulls(2) for n in range(20_001)}), "wide.feather")
    empty = pa.table({"close": pa.nulls(10_000_000)})
    with pq.ParquetWriter("long.parquet", empty.schema) as writer:
        for _ in range(51):
            writer.write_table(empty)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with chdir(folder):
        write_texts()
        write_packed()
    # Each thread's stack and buffers count against the cap.
    threads = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    env = os.environ | threads | {"OUTSAMPLE_CACHE": str(folder / "cache")}
    command = [sys.executable, "-c", CAPPED, *CASES]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    return dict(map(json.loads, done.stdout.splitlines())), done.stderr


@pytest.mark.parametrize("case", CASES)
def test_a_limit_holds_under_a_cap_on_memory(case, outcomes):
    found, errors = outcomes
    assert case in found, errors
    assert re.search(CASES[case], found[case]), found[case]
