from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from workbooks import sheet_xml, write_workbook

from outsample.core.bars import PRICES
from outsample.core.errors import InputError
from outsample.data import Data, read_bars

pytestmark = pytest.mark.usefixtures("scratch")
DAYS = pd.bdate_range("2023-12-18", periods=40)
QUARTERS = pd.date_range("2024-03-04", periods=40, freq="15min")
MONTHS = pd.date_range("2015-01-01", periods=40, freq="MS")


def table(stamps=DAYS):
    close = 100.5 + np.arange(len(stamps)) % 3
    prices = {"open": close - 0.25, "high": close + 1, "low": close - 1, "close": close}
    return pd.DataFrame({"date": stamps, **prices, "volume": 102_921_000})


def loaded(frame, **options):
    frame.to_csv("x.csv", index=False)
    return Data(path="x.csv", **options).load()


def times(frame, **options):
    return loaded(frame, **options).bars["time"].dt.replace_time_zone(None).to_list()


@pytest.mark.parametrize(
    ("stamps", "spelling"),
    [
        *((QUARTERS, each) for each in ("%y%m%d%H%M", "%y%m%d%H%M%S")),
        (QUARTERS - pd.DateOffset(years=10), "%y%m%d%H%M"),
        (QUARTERS[::4], "%Y%m%d%H"),
        *((DAYS, each) for each in ("%d%b%Y", "%y%m%d", "%d%m%y", "%d%m%Y", "%m%d%Y")),
        *((MONTHS, each) for each in ("%b-%y", "%b %y")),
    ],
)
def test_compact_dates(stamps, spelling):
    assert times(table(stamps.strftime(spelling))) == list(stamps)


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (DAYS.strftime("%b %d"), "has no year"),
        (["9999-12-31T23:59:59-12:00"] * 40, "is not a time"),
        (DAYS.strftime("day %j of %Y"), "is not a time"),
        (9_000_000_000 + 60 * np.arange(40), "past Unix epoch"),
        ([d.strftime("%Y-%d-%m" if d.day <= 12 else "%d/%m/%Y") for d in DAYS], "swapped"),
    ],
)
def test_doubtful_dates_are_refused(stamps, message):
    with pytest.raises(InputError, match=message):
        loaded(table(stamps))


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("EST", -5), ("UTC+8", 8), ("GMT-03:00", -3), ("UTC+5:30", 5.5), ("America/New_York", -5)],
)
def test_a_zone_in_the_header(zone, hours):
    frame = table(QUARTERS).rename(columns={"date": f"Time ({zone})"})
    assert times(frame) == list(QUARTERS - pd.Timedelta(hours=hours))


def test_a_zone_of_two_places_needs_the_option():
    frame = table(QUARTERS).rename(columns={"date": "Time (CST)"})
    with pytest.raises(InputError, match="Set `timezone`"):
        loaded(frame)
    assert times(frame, timezone="Asia/Shanghai") == list(QUARTERS - pd.Timedelta(hours=8))


@pytest.mark.parametrize(
    "names",
    [
        "Adj Open,Adj High,Adj Low,Adj Close,Volume",
        "Opening,Highest,Lowest,Close,Volume",
        "OPENPRC,ASKHI,BIDLO,PRC,VOL",
        "BidOpen,BidHigh,BidLow,BidClose,Volume",
    ],
)
def test_other_names_for_a_bar(names):
    bars = loaded(table().set_axis(["Date", *names.split(",")], axis=1)).bars
    np.testing.assert_equal(bars[list(PRICES)].to_numpy(), table()[list(PRICES)].to_numpy())


def test_an_unknown_high_and_low_are_not_passed_over():
    with pytest.raises(InputError, match="columns"):
        loaded(table().set_axis(["Date", "First", "DayHigh", "DayLow", "Close", "V"], axis=1))


def test_an_open_and_a_close_make_a_bar():
    bars = loaded(table()[["date", "open", "close"]]).bars
    assert bars["low", "high"].rows() == list(zip(table()["open"], table()["close"], strict=True))


def test_names_are_symbols_where_times_repeat():
    both = pd.concat([table().assign(Name="A"), table().assign(Name="B")])
    assert loaded(both).bars["symbol"].to_list() == both["Name"].to_list()


def test_splits_and_bad_prints_are_counted():
    frame = table()
    assert not any("Kept" in note for note in loaded(frame).notes)
    frame.loc[:9, list(PRICES)] *= 4
    frame.loc[[20, 30], "low"] /= 2
    notes = " ".join(loaded(frame).notes)
    assert f"1 bar far from the close before, first on {DAYS[10].date()}" in notes
    assert "2 bars with a high or low far outside" in notes


def test_zero_is_a_rate_but_no_price():
    rates, prices = [0.03, 0.01, 0, 0, 0.02], [100.5, 101.25, 0, 100.75, 102]
    assert loaded(pd.DataFrame({"date": DAYS[:5], "X": rates})).bars["close"].to_list() == rates
    assert loaded(pd.DataFrame({"date": DAYS[:5], "X": prices})).bars.height == 4


def test_fred_series_keep_every_value(market_data):
    for path in (market_data / "fred").iterdir():
        raw = pd.read_csv(path, na_values=".").dropna()
        assert read_bars(path)["close"].to_list() == raw[path.stem].to_list()


@pytest.mark.parametrize("blank", ["#N/A", "NaN", "n/a"])
def test_a_series_may_start_with_a_blank(blank):
    frame = pd.DataFrame({"date": DAYS[:4], "DGS10": [blank, "1.5", "1.75", "1.25"]})
    assert loaded(frame).bars["symbol", "close"].rows() == [("DGS10", c) for c in (1.5, 1.75, 1.25)]


def test_a_bad_cell_does_not_hide_a_ticker():
    frame = pd.DataFrame({"date": DAYS[:3], "SPY": [1.5, 2.5, 3.5], "QQQ": [4.5, "about 5", 6.5]})
    with pytest.raises(InputError, match="'about 5' is not a finite number"):
        loaded(frame)


@pytest.mark.parametrize("rows", [[0], [5], slice(None)])
def test_a_cell_may_hold_a_line_break(rows):
    frame = table(pd.date_range("2024-03-04", periods=3000, freq="15min")).assign(remark="calm")
    frame.iloc[rows, -1] = 'halted,\nthen "reopened"\n'
    bars = loaded(frame.rename(columns={"close": "Close\nPrice"})).bars
    assert bars["close", "remark"].rows() == list(zip(frame["close"], frame["remark"], strict=True))


def test_two_header_rows_may_end_in_an_empty_column():
    rows = (f"{day.date()},1.5,2.5,\n" for day in DAYS)
    Path("x.csv").write_text("Price,Close,Close,\nTicker,A,B,\nDate,,,\n" + "".join(rows))
    assert read_bars("x.csv")["symbol", "close"].rows() == [("A", 1.5)] * 40 + [("B", 2.5)] * 40


def test_a_row_with_a_cell_too_many_is_named():
    text = table(pd.bdate_range("2020-01-01", periods=300)).to_csv(index=False)
    Path("x.csv").write_text(text + "2021-03-01,1,2,1,2,1,000\n")
    with pytest.raises(InputError, match=r"'2021-03-01,1,2,1,2,1,000' has 7 cells.* has 6"):
        read_bars("x.csv")


def test_a_sheet_reads_as_its_text_does():
    text = table().to_csv(index=False)
    write_workbook("x.xlsx", sheet_xml([["Prices"], *(row.split(",") for row in text.split())]))
    assert read_bars("x.xlsx").equals(loaded(table()).bars)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pl.Series("symbol", [["A"]] * 40), "holds List"),
        (pl.Series("close", np.arange(40)).cast(pl.Duration("ms")), "holds Duration"),
        (pl.Series("volume", [np.finfo(float).max] * 40), "is not a finite number"),
        (pl.Series("date", np.arange(40) + 10**9).cast(pl.Date), "outside the years"),
    ],
)
def test_stored_values_that_mean_nothing_are_refused(column, message):
    pl.DataFrame(table()).with_columns(column).write_parquet("x.parquet")
    with pytest.raises(InputError, match=message):
        read_bars("x.parquet")


def test_prices_that_overflow_once_adjusted_are_refused():
    with pytest.raises(InputError, match="range of numbers"):
        loaded(table().assign(close=1e-320, adj_close=100))


def test_resampling_keeps_columns_named_like_its_own():
    bars = loaded(table(QUARTERS).assign(_due=1, _weight=2), every="1h").bars
    assert bars["_due_file", "_weight_file"].rows() == [(1, 2)] * 10


def test_notes_say_when_they_count_beyond_the_dates():
    frame = pd.concat([table(), table().head(1)])
    assert "count those" not in " ".join(loaded(frame).notes)
    assert "Left out 30 bars outside `start`" in loaded(frame, start=DAYS[30].date()).notes[-1]


def test_notes_on_trades_count_within_the_dates():
    trades = pd.DataFrame({"time": QUARTERS, "price": 1.5, "size": [0, 1] * 20})
    notes = loaded(trades, start=QUARTERS[30].to_pydatetime()).notes
    assert "Dropped 5 rows of size 0" in " ".join(notes)
