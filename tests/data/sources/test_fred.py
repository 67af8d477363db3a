from datetime import date

import polars as pl
import pytest

from outsample.core.errors import InputError
from outsample.data.sources import Fred

PATH = "/graph/fredgraph.csv"
OLD = b"DATE,DGS10\n2024-07-02,4.4\n2024-07-03,-0.1\n2024-07-04,.\n"
NEW = b"observation_date,DGS10\n2024-07-02,4.4\n2024-07-03,-0.1\n2024-07-04,\n"


def fetch(service, end=None, symbol="DGS10"):
    return Fred(url=service.url, symbol=symbol, end=end).fetch()


@pytest.mark.parametrize("body", [OLD, NEW])
def test_both_styles(service, body):
    service.files[PATH] = body
    expected = {"date": [date(2024, 7, 2), date(2024, 7, 3)], "DGS10": [4.4, -0.1]}
    assert pl.read_parquet(fetch(service, "2024-07-04")).to_dict(as_series=False) == expected
    service.go_offline()
    assert (len(fetch(service, "2024-07-04")), service.asked) == (1, [])


def test_revisions_replace_and_an_unchanged_series_is_not_rewritten(service):
    service.files[PATH] = NEW
    (file,) = fetch(service)
    written = file.stat().st_ino
    assert fetch(service)[0].stat().st_ino == written
    service.files[PATH] = NEW.replace(b"4.4", b"4.5") + b"2024-07-05,4.2\n"
    assert pl.read_parquet(fetch(service))["DGS10"].to_list() == [4.5, -0.1, 4.2]


@pytest.mark.parametrize(
    "body",
    [
        b"<!DOCTYPE html>\n<p>Error, sorry</p>",
        b"",
        b"DATE,DGS10\n",
        NEW.replace(b"S10", b"S2"),
        b"PK\3\4\xff",
    ],
)
def test_other_answers_are_not_data(service, cached, body):
    service.files[PATH] = body
    with pytest.raises(InputError, match=r"fred DGS10: the download failed \(the answer"):
        fetch(service)
    assert cached() == []


def test_a_shortened_answer_does_not_replace_the_cache(service, caplog):
    service.files[PATH] = NEW
    fetch(service)
    service.files[PATH] = NEW[:35]
    assert pl.read_parquet(fetch(service))["DGS10"].to_list() == [4.4, -0.1]
    assert "the cache is used" in caplog.text


def test_an_outage_is_waited_for_once(service):
    service.answer = lambda _, query: NEW.replace(b"DGS10", query["id"].encode())
    files = fetch(service, symbol=["A", "B", "C"])
    service.go_offline()
    assert fetch(service, symbol=["A", "B", "C"]) == files
    assert {query["id"] for _, query in service.asked} == {"A"}


def test_an_unknown_series(service):
    with pytest.raises(InputError, match="no such series"):
        fetch(service)


@pytest.mark.parametrize(("name", "values"), [("DGS10", 16373 - 697), ("T5YIE", 6137 - 253)])
def test_real_files(service, market_data, name, values):
    service.files[PATH] = (market_data / "fred" / f"{name}.csv").read_bytes()
    assert pl.read_parquet(fetch(service, symbol=name))[name].count() == values
