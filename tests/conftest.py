import shlex
from pathlib import Path

import pytest
from hypothesis import settings

from outsample.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

MARKET_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def market_data():
    """The folder of real market data beside the checkout."""
    if not MARKET_DATA.is_dir():
        pytest.skip("real market data is not beside the checkout")
    return MARKET_DATA


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test works in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OUTSAMPLE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OUTSAMPLE_LEDGER", raising=False)


@pytest.fixture(autouse=True)
def afresh(request, monkeypatch):
    """Unless a test is of the work itself, each run really fits, and does so in this process."""
    if not request.node.get_closest_marker("work"):
        monkeypatch.setattr("outsample.work.store.Store.get", lambda *_: None)
        monkeypatch.setattr("outsample.work.local.Local._feed", lambda *_: None)


@pytest.fixture
def outsample(capfd, monkeypatch):
    """Run a command line in this process, for its exit code, output and error output."""
    monkeypatch.setattr("outsample.cli.commands.import_for", id)  # Other tests share the process.

    def run(line):
        monkeypatch.setattr("sys.argv", ["outsample", *shlex.split(line)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capfd.readouterr()

    return run
