"""Each page's blocks run in order, in one folder, as a reader would run them."""

import re
import shlex
import sys
from glob import glob
from pathlib import Path
from types import ModuleType

import pytest
from manual import DOCS, PAGES, blocks, file_named
from typer.main import get_command

from outsample import Run, Study
from outsample.cli.commands import _load, app
from outsample.data import Simulated

# What is parsed but not run.
NOT_RUN = {
    "downloads": r"^outsample fetch |\.fetch\(",
    "installs": r"^(pip install|python3 -m venv) ",
    "needs a cluster": r"^dask | --cluster ",
    "is a long example": r"^outsample run \w+(-\w+)+ |^outsample compare runs/lstm ",
    "is timed": r"^(make bench|python -m benchmarks)",
}
NOT_CODE = ("diff", "text")


def runs(code):
    return not any(re.search(pattern, code) for pattern in NOT_RUN.values())


class Reader:
    def __init__(self, outsample, names):
        self.outsample, self.names = outsample, names

    def follow(self, page):
        for language, text in blocks(page):
            if file := file_named(text):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text)
            if language not in NOT_CODE:
                getattr(self, language)(text)

    def yaml(self, text):
        Path("block.yaml").write_text(text)
        Study.load("block.yaml")

    def python(self, text):
        code = compile(text, "block", "exec")
        if runs(text) and not file_named(text):
            exec(code, self.names)

    def console(self, text):
        self.sh("\n".join(line[2:] for line in text.splitlines() if line.startswith("$ ")))

    def sh(self, text):
        for line in filter(None, text.replace("\\\n", "").splitlines()):
            program, *words = shlex.split(line, comments=True)
            if not runs(line):
                if program == "outsample":
                    parse(*words)
            elif (program, words[0]) == ("python", "-c"):
                self.python(words[1])
            else:
                assert program == "outsample", line
                self.command(words, 3 if line.endswith("# exits with 3") else 0)

    def command(self, words, expected):
        words, file = (words[:-2], words[-1]) if ">" in words else (words, None)
        words = [each for word in words for each in sorted(glob(word)) or [word]]  # noqa: PTH207
        code, out, errors = self.outsample(shlex.join(words))
        assert code == expected, (words, errors)
        if file:
            Path(file).write_text(out)


def parse(name, *words):
    """The command must take these arguments, and a packaged example these changes."""
    given = get_command(app).commands[name].make_context(name, list(words)).params
    if name == "run" and not given["study"].endswith(".yaml"):
        _load(given["study"], given["data"], given["changes"])


@pytest.fixture
def reader(outsample, monkeypatch):
    """In a folder with the files that the pages speak of, and with no network."""
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("add it to NOT_RUN"))
    bars = Simulated(periods=400).bars().drop("symbol")
    trades = Simulated(periods=100, every="1m").ticks().drop("symbol")
    for name, table in {"prices": bars, "SPY": bars, "prices/A": bars, "dumps/1": trades}.items():
        (file := Path(f"{name}.csv")).parent.mkdir(exist_ok=True)
        table.write_csv(file)
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))  # as notebooks do
    return Reader(outsample, vars(main))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p.stem != "tutorial"], ids=lambda page: page.stem
)
def test_the_code_of_a_page_runs(page, reader):
    reader.follow(page)


def test_the_tutorial_goes_as_it_says(reader):
    reader.follow(DOCS / "tutorial.md")
    in_terminal = [Run.load(f"runs/{name}") for name in ("first", "stretch", "tuned")]
    in_notebook = [reader.names[name] for name in ("first", "mine", "tuned")]
    assert [run.summary["trials"] for run in in_terminal] == [1, 2, 3]
    for typed, called in zip(in_terminal, in_notebook, strict=True):
        assert typed.verdict.result == called.verdict.result == "no_edge"
        assert typed.trades.equals(called.trades)
    assert "no edge" in in_notebook[0]._repr_html_().lower()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("yaml", "model: lightgmb"),
        ("python", "from outsample import Studdy"),
        ("sh", "outsample init missing.csv"),
        ("sh", "outsample fetch fred DGS10 --begin 2020-01-01"),
        ("sh", "outsample run spy-tft --set model.hiden=32"),
        ("sh", "curl example"),
    ],
)
def test_a_wrong_block_is_caught(language, text, reader):
    with pytest.raises(Exception, match=r"lightgmb|Studdy|missing.csv|--begin|hiden|curl"):
        getattr(reader, language)(text)
