import csv
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from outsample.core.errors import InputError
from outsample.data import Simulated, read_bars, write_bars, write_csv


@pytest.mark.parametrize("name", ["new/x.csv", "x.parquet"])
@pytest.mark.parametrize("every", ["5m", "7m", "1d"])
def test_written_bars_read_back_the_same(name, every):
    source = Simulated(symbols=2, every="5m", periods=900, gaps=0.5, spread_bps=2).bars()
    source = source.with_columns("=" + pl.col("symbol"), pl.lit("'@a").alias("+note"))
    bars = read_bars(source, every=every)
    write_bars(bars, name)
    assert_frame_equal(read_bars(name), bars, check_exact=True)


def test_csv_keeps_text_as_text_and_numbers_whole(capsys):
    time = datetime(2024, 1, 2, 9, 30, tzinfo=ZoneInfo("America/New_York"))
    write_csv(pl.DataFrame({"=a": ["-1+2"], "price": [-0.00001234], "time": [time]}), "-")
    assert list(csv.reader(capsys.readouterr().out.splitlines())) == [
        ["'=a", "price", "time"],
        ["'-1+2", "-0.00001234", "2024-01-02T14:30:00Z"],
    ]


def test_a_failed_write_leaves_the_old_file():
    Path("x.csv").write_text("old")
    with pytest.raises(InputError, match="cannot be written"):
        write_csv(pl.DataFrame({"nested": [[1]]}), "x.csv")
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("x.csv", "old")]


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match="unknown format"):
        write_bars(Simulated(periods=2).bars(), "x.xlsx")
