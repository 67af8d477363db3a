import os
import time
from pathlib import Path

import pytest
from markets import simulated
from polars.testing import assert_frame_equal

from outsample.data import Data


@pytest.fixture
def prices():
    path = Path("prices.csv")
    simulated(4000, every="1m", gaps=0.01).drop("end").write_csv(path)
    time.sleep(0.05)  # A file that has only just changed is not cached.
    return path


def entries():
    return list(Path("cache/bars").iterdir())


def test_a_second_read_comes_whole_from_the_cache(prices, monkeypatch):
    first = Data(path=prices).load()
    monkeypatch.setattr("outsample.data.reader._read_files", lambda *_: pytest.fail("read again"))
    again = Data(path=prices).load()
    assert_frame_equal(again.bars, first.bars, check_exact=True)
    assert (again.sessions, again.notes) == (first.sessions, first.notes)
    assert first.notes


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(prices):
    Data(path=prices).load()
    before = prices.stat()
    prices.write_text(prices.read_text().replace("SIM1", "SIM2"))
    os.utime(prices, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.05)
    assert Data(path=prices).load().bars["symbol"][0] == "SIM2"
    assert len(entries()) == 1


def test_other_options_get_other_bars(prices):
    assert Data(path=prices).load().bars.height > Data(path=prices, every="1h").load().bars.height


def test_a_damaged_entry_is_made_again(prices):
    first = Data(path=prices).load().bars
    (entry,) = entries()
    entry.write_bytes(entry.read_bytes()[:500])
    assert_frame_equal(Data(path=prices).load().bars, first)


def test_an_unwritable_cache_does_not_stop_reading(prices):
    Path("cache").write_text("a file, where a folder should be")
    assert Data(path=prices).load().bars.height > 3900
