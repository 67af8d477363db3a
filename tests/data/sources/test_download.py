import json
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.core.errors import InputError
from outsample.data.sources import Ccxt, Yahoo, named
from outsample.data.sources.job import Job, uncovered

SPANS = st.tuples(st.integers(0, 30), st.integers(0, 30)).map(lambda pair: tuple(sorted(pair)))


@given(SPANS, st.lists(SPANS, max_size=6))
def test_uncovered_agrees_with_sets(wanted, covered):
    expected = set(range(*wanted)).difference(*(range(*span) for span in covered))
    assert [n for gap in uncovered(wanted, covered) for n in range(*gap)] == sorted(expected)


def test_a_name_is_a_kind_or_an_exchange():
    assert named("Yahoo", symbol="SPY") == Yahoo(symbol="SPY")
    assert named("upbit") == named("ccxt", exchange="upbit") == Ccxt(exchange="upbit")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("binance", {"intervall": "1m"}, "Did you mean 'interval'"),
        ("binance", {"market": "options"}, "market: Input should be 'spot'"),
        ("fred", {"start": "2024-02-01", "end": "2024-01-31"}, "not before `end`"),
        ("fred", {"url": "file:///data"}, "url"),
        ("../up", {}, "exchange"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(InputError, match=message):
        named(name, **options)


@pytest.mark.parametrize("name", ["binance", "yahoo", "fred", "upbit"])
@pytest.mark.parametrize(
    "symbol", [None, "", "..", "../A", "/A", "A?B", "A#", "A%2F", "A\n", "A" * 99]
)
def test_a_bad_symbol_reaches_neither_disk_nor_network(service, tmp_path, name, symbol):
    with pytest.raises(InputError, match="symbol"):
        named(name, symbol=symbol, start="2024-01-01", url=service.url).fetch()
    assert (service.asked, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize(("name", "module"), [("upbit", "ccxt"), ("yahoo", "yfinance")])
def test_a_missing_extra_is_named(service, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'needs {module}.*`pip install "ccxt\S+" "yfinance\S+"`'):
        named(name, symbol="A", start="2024-01-01", url=service.url).fetch()


def test_a_cache_that_cannot_be_written(service, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(InputError, match="OUTSAMPLE_CACHE"):
        named("fred", symbol="A", url=service.url).fetch()


def test_the_documented_layout_opens(tmp_path, monkeypatch):
    monkeypatch.setattr(Job, "ask", lambda *_: pytest.fail("a covered range needs no request"))
    root = tmp_path / "cache/downloads/v1"
    series, dump = root / "fred/A/A.parquet", root / "bitmex/trades/20200302.csv.gz"
    for file in (series, dump):
        file.parent.mkdir(parents=True)
        file.touch()
    spans = json.dumps([["1900-01-01T00:00:00+00:00", "2020-03-03T00:00:00+00:00"]])
    rows = pl.DataFrame({"date": [date(2020, 3, 2)], "A": [1.0]})
    rows.write_parquet(series, metadata={"outsample.covered": spans})
    days = {"2020-03-01": None, "2020-03-02": dump.name}
    dump.with_name("index.json").write_text(json.dumps({"days": days}))
    options = {"symbol": "A", "start": "2020-03-01", "end": "2020-03-02"}
    assert [named(name, **options).fetch() for name in ("fred", "bitmex")] == [[series], [dump]]


def test_clients_are_imported_only_when_needed():
    heavy = {"ccxt", "yfinance", "pandas", "requests"}
    code = f"import sys, outsample.data.sources; sys.exit(len({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
