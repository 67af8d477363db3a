"""Symbols and names stay text wherever they are shown, from a real run's first step to its last."""

import csv
import json
import re
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pytest
from markets import simulated

WORDS = ["<script>a</script>", "=1+1", "[bold]b[/red]", "\x1b[2Jc\x9b1m", "@A1\r=2", "<u>{{1}}"]
NAME = "".join(WORDS)
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.drawn, self._inside = [], "", [], None
        self.feed(Path(path).read_bytes().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._inside = tag, dict(attributes).get("type")

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside == ("script", "application/json"):
            self.drawn += texts_in(json.loads(data))
        elif self._inside == ("script", None):
            assert data != "a"
        else:
            self.text += data


def texts_in(part):
    if isinstance(part, dict | list):
        inner = part.values() if isinstance(part, dict) else part
        return [text for each in inner for text in texts_in(each)]
    return [part] if isinstance(part, str) else []


def assert_text_in_page(path, words):
    page = Page(path)
    assert "u" not in page.tags
    assert all(word in page.text for word in words)
    # Plotly reads tags in what it draws.
    assert not [text for text in page.drawn if "<u>" in text or "<script" in text]
    assert any("<u>" in unescape(text) for text in page.drawn)


def assert_text_in_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "'@A1\r=2"} <= cells
    assert not [cell for cell in cells if re.match(r"[=+@\t\r]|-\D", cell)]


@pytest.fixture
def shown(outsample):
    """All that a command printed, which must hold nothing that steers a terminal."""

    def run(line, code=0):
        found, *printed = outsample(line)
        assert found == code, printed
        assert not CONTROLS.search("".join(printed))
        return "".join(printed)

    return run


@pytest.fixture(autouse=True)
def study(scratch):
    bars = simulated(600, symbols=len(WORDS))
    symbols = dict(zip(bars["symbol"].unique().sort(), WORDS, strict=True))
    columns = {word: pl.col("close").pct_change(lag) for lag, word in enumerate(WORDS, 1)}
    bars.with_columns(pl.col("symbol").replace(symbols), **columns).write_parquet("bars.parquet")
    steps = {
        "name": NAME,
        "data": "bars.parquet",
        "features": [{"kind": "columns", "names": WORDS}],
        "model": {"kind": "linear", "scope": "per_symbol"},
        "split": {"folds": 2},
        "rule": "periodic",
        "transforms": ["difference"],
        "select": {"kind": "recursive", "keep": 6, "folds": 2},
        "tune": {"search": "grid", "space": {"features.0.names": [WORDS, WORDS[::-1]]}},
        "importance": ["mda"],
    }
    Path("study.yaml").write_text(json.dumps(steps))


def test_in_a_run_and_all_that_follows_it(shown):
    assert "[bold]b[/red]" in shown("run study.yaml --out 'one\x1b[2J'")
    one = next(Path().glob("one*")).rename("one")
    assert_text_in_page(one / "report.html", [NAME, *WORDS])
    assert_text_in_csv(one / "trades.csv")
    assert [path.name for path in one.rglob("*.csv")] == ["trades.csv"]

    shown("run study.yaml --out two --set name=other --set rule.every=2 --set tune=null")
    assert "[bold]b[/red]" in shown("compare one two --out both.html")
    assert_text_in_page("both.html", [NAME])

    for form in ("table", "json"):
        assert "[bold]b[/red]" in shown(f"predict one --format {form}")
    shown("predict one --out now.csv")
    assert_text_in_csv("now.csv")


def test_in_bars_that_are_written(shown):
    shown("bars bars.parquet --out bars.csv")
    assert_text_in_csv("bars.csv")


@pytest.mark.parametrize("change", ["data.symbol=absent", "features.0.names=[absent]"])
def test_in_errors(shown, change):
    assert "[bold]b[/red]" in shown(f"run study.yaml --set tune=null --set {change}", code=2)
