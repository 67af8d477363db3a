import gzip
import logging
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from outsample.core.bars import COLUMNS, PRICES
from outsample.core.errors import InputError
from outsample.data import Data, Simulated, as_bars, read_bars

HEADER = "Date,Open,High,Low,Close,Volume"


def csv(*lines, name="x.csv"):
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def daily(*rows, header=HEADER, name="x.csv"):
    return csv(header, *(f"2024-01-{day:02},{row}" for day, row in enumerate(rows, 1)), name=name)


def stamped(*stamps):
    return csv(HEADER, *(f"{stamp},{n},{n + 2},{n},{n + 1},5" for n, stamp in enumerate(stamps, 1)))


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    "stamps",
    [
        ("2024-01-31 09:30:00", "2024-01-31 09:31:00"),
        ("2024-01-31T09:30:00.000Z", "2024-01-31T09:31:00Z"),
        ("2024-01-31 04:30:00-05:00", "2024-01-31T18:31:00+0900"),
        ("2024-01-31 09:30:00 UTC", "2024-01-31 09:31:00 UTC"),
        ("2024/1/31 9:30", "2024/1/31 9:31"),
        ("1/31/2024 09:30", "1/31/2024 09:31:00"),
        ("31.01.2024 09:30:00.000", "31.01.2024 09:31:00.000"),
        ("202401310930", "202401310931"),
        ("1706693400", "1706693460.0"),
        ("1706693400000", "1706693460000000"),
        ("1706693400000000000", "1706693460000000000"),
    ],
)
def test_spellings_of_a_time(stamps):
    bars = read_bars(stamped(*stamps))
    assert bars["time"].to_list() == [utc(2024, 1, 31, 9, 30), utc(2024, 1, 31, 9, 31)]
    assert bars["end"].to_list() == [utc(2024, 1, 31, 9, 31), utc(2024, 1, 31, 9, 32)]


@pytest.mark.parametrize(
    "stamps",
    [
        ("2024-03-08", "2024-03-11", "2024-03-12"),
        ("20240308", "20240311", "20240312"),
        ("2024-03-08 00:00:00-05:00", "2024-03-11 00:00:00-04:00", "2024-03-12 00:00:00-04:00"),
        ("2024-03-08T00:00:00+09:00", "2024-03-11T00:00:00+09:00", "2024-03-12T00:00:00+09:00"),
    ],
)
def test_a_daily_bar_keeps_its_session_date_in_any_zone(stamps):
    bars = read_bars(stamped(*stamps), timezone="Asia/Tokyo")
    assert bars["time"].to_list() == [utc(2024, 3, day) for day in (8, 11, 12)]
    assert bars["end"].to_list() == [utc(2024, 3, day) for day in (9, 12, 13)]


def test_a_month_is_not_known_before_it_is_over():
    bars = read_bars(stamped("2023-01-01", "2023-02-01", "2023-03-01"))
    assert bars["end"].to_list() == [utc(2023, month, 1) for month in (2, 3, 4)]


@pytest.mark.parametrize("start", ["2024-03-09", "2024-11-02"])
@pytest.mark.parametrize("newest_first", [False, True])
def test_the_same_instants_in_utc_and_new_york_give_the_same_bars(start, newest_first):
    bars = Simulated(symbols=2, every="30m", periods=150, start=start, weekdays=False).bars()
    rows = bars.drop("end").sort("time", descending=newest_first)
    local = pl.col("time").dt.convert_time_zone("America/New_York")
    for stamp, zone in [
        (pl.col("time"), None),
        (local, None),
        (local.dt.replace_time_zone(None), "America/New_York"),
    ]:
        rows.with_columns(stamp).write_csv("x.csv")
        assert_frame_equal(read_bars("x.csv", timezone=zone), bars)
        assert_frame_equal(read_bars(rows.with_columns(stamp), timezone=zone), bars)


def test_day_and_month_order_is_never_guessed():
    path = stamped("1/2/2024", "1/3/2024")
    with pytest.raises(InputError, match="dayfirst"):
        read_bars(path)
    assert read_bars(path, dayfirst=True)["time"][0] == utc(2024, 2, 1)
    assert read_bars(path, dayfirst=False)["time"][0] == utc(2024, 1, 2)


def test_aliases_separate_dates_and_other_columns():
    path = csv(
        "<TICKER>,<DATE>,<TIME>,O,H,L,Last,Vol,Funding,Venue,Count",
        "007,2024-01-02,09:31,1,3,1,2,5,null,b,4",
        "007,2024-01-02,09:30,1,3,1,2,5,0.5,a,3",
    )
    bars = read_bars(path)
    assert bars.columns == [*COLUMNS, "trades", "Funding", "Venue"]
    assert bars.select("symbol", "time", "trades", "Funding", "Venue").rows() == [
        ("007", utc(2024, 1, 2, 9, 30), 3.0, 0.5, "a"),
        ("007", utc(2024, 1, 2, 9, 31), 4.0, None, "b"),
    ]


def test_columns_overrides_the_usual_names():
    path = daily("1,9,1,2,3", "1,9,1,2,4", header="When,open,high,low,close,Settle")
    bars = read_bars(path, columns={"time": "When", "close": "Settle"})
    assert bars.select("close", "close_file", "volume").rows() == [(3, 2, 0), (4, 2, 0)]


def test_an_adjusted_close_adjusts_the_whole_bar():
    path = daily("100,120,80,110,5,55", "55,60,50,56,5,56", header=f"{HEADER},Adj Close")
    bars = read_bars(path)
    assert bars.columns == list(COLUMNS)
    assert bars.select(PRICES).rows() == [(50, 60, 40, 55), (55, 60, 50, 56)]


def test_repairs_are_counted(caplog):
    path = csv(
        HEADER,
        *["2024-01-01,1,3,1,2,5"] * 3,
        "2024-01-02,1,3,1,2,5",
        "2024-01-02,1,3,1,3,6",
        "2024-01-03,null,null,null,null,null",
        ",,,,,",
        "2024-01-04,3,3,3,3,0",
        "2024-01-05,4,3,1,2,",
        "2024-01-06,1,2,-3,-2,5",
    )
    market = Data(path=path).load()
    assert market.bars.select(pl.col("time").dt.day(), "close").rows() == [
        (1, 2),
        (2, 3),
        (5, 2),
        (6, -2),
    ]
    for words in [
        "2 rows with missing prices",
        "2 rows that repeated",
        "1 row that conflicted",
        "1 bar in which nothing traded",
        "1 bar with an open or close outside",
        "1 bar with a negative price",
        "missing volume of 1 bar",
    ]:
        assert words in " ".join(market.notes)
    with caplog.at_level(logging.INFO, "outsample"):
        read_bars(path)
    assert tuple(caplog.messages) == market.notes


def test_zero_stands_for_a_missing_price():
    assert read_bars(daily("1,3,1,2,5", "1,3,1,2,5", "0,0,0,0,5", "1,3,1,0,5")).height == 2


def test_a_market_that_reports_no_volume_keeps_its_flat_bars():
    assert read_bars(daily("1,3,1,2,0", "2,2,2,2,0")).height == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: daily("1,3,1,2,5") and "y.csv", "no such file. Did you mean 'x.csv'"),
        (lambda: ".", "the folder has no"),
        (lambda: csv(""), "x.csv"),
        (lambda: csv(HEADER), "has no rows"),
        (lambda: daily("1,3,1,2,5", header=HEADER.replace("Close", "Clsoe")), "mean 'Clsoe'"),
        (lambda: daily("1,3,1,2,5", "2,1,3,2,5"), "row 2, column 'High'.*swapped"),
        (lambda: daily("1,3,1,2,5", "1,3,1,two,5"), "row 2, column 'Close': 'two'"),
        (lambda: daily("1,3,1,2,5", "1,inf,1,2,5"), "not a finite number"),
        (lambda: daily("1,3,1,2,-5"), "below zero"),
        (lambda: daily("2,2,2,2,0", "2,2,2,2,0"), "no trade at all"),
        (lambda: daily(",,,,", ",,,,"), "no row has"),
        (lambda: daily("1,3,1,2,5"), "Set `every`"),
        (lambda: stamped("2024-01-01", "2024-02-30"), "row 2, column 'Date'"),
        (lambda: stamped("2024-01-01", ""), "row 2, column 'Date': an empty cell"),
        (lambda: stamped("1/14/1999", "1/15/9"), "row 2.*not a time"),
        (lambda: stamped("2024-01-01 09:30Z", "2024-01-01 09:31"), "row 2.*not a time"),
        (lambda: stamped(1, 2), "not a time"),
        (lambda: stamped(*["2024-01-01", "2024-01-02"] * 2), "several symbols"),
        (lambda: stamped(*(1706693400 + s for s in (0, 7, 18, 31, 48))), "not evenly spaced"),
        (lambda: daily("1,3,1,2,5,2024-01-01", header=f"{HEADER},end"), "must end after"),
    ],
)
def test_bad_files_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        read_bars(make())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "1h"}, "finer data"),
        ({"every": "often"}, "every: 'often' is not a duration"),
        ({"timezone": "America/NewYork"}, "America/New_York"),
        ({"columns": {"clos": "Close"}}, "mean 'close'"),
        ({"columns": {"close": "Clos"}}, "mean 'Close'"),
        ({"start": "2025-01-01"}, "no bars between"),
        ({"start": 2024}, "not a date"),
        ({"start": "2024-01-02", "end": "2024-01-01"}, "Swap"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        read_bars(daily("1,3,1,2,5", "1,3,1,2,5"), **options)


def test_a_time_that_never_happened_is_refused():
    with pytest.raises(InputError, match="clocks went forward"):
        read_bars(stamped("2024-03-10 01:30", "2024-03-10 02:30"), timezone="America/New_York")


def test_a_cut_off_gzip_is_refused():
    whole = gzip.compress(Simulated().bars().write_csv().encode())
    Path("x.csv.gz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="cut off"):
        read_bars("x.csv.gz")


def test_close_stamped_sessions_give_the_same_bars_as_open_stamped_ones():
    def sessions(first):
        return stamped(
            *(
                datetime(2024, 1, day, 9, first) + timedelta(minutes=5 * bar)
                for day in (2, 3, 4)
                for bar in range(78)
            )
        )

    assert read_bars(sessions(30)).height == 3 * 78
    assert read_bars(sessions(35))["time"].equals(read_bars(sessions(30))["time"])


def test_files_are_symbols_unless_one_name_is_given():
    daily("1,3,1,2,5", "1,3,1,2,5", name="A.csv")
    csv(HEADER, "2024-01-03,1,3,1,2,5", "2024-01-04,1,3,1,2,5", name="B.csv")
    for source in (".", "*.csv", ["B.csv", Path("A.csv")]):
        assert read_bars(source)["symbol"].to_list() == list("AABB")
    assert read_bars(".", symbol="B")["symbol"].to_list() == list("BB")
    assert read_bars(".", symbol="Z")["symbol"].to_list() == list("ZZZZ")
    with pytest.raises(InputError, match="no symbol 'C'"):
        read_bars(".", symbol=["A", "C"])


def test_an_end_date_includes_its_day_and_an_end_time_is_a_deadline():
    source = Simulated(every="1h", periods=100, start="2024-01-01")
    assert Data(source=source, start="2024-01-02", end="2024-01-03").load().bars.height == 48
    bars = Data(source=source, end="2024-01-02 05:30").load().bars
    assert bars["end"][-1] == utc(2024, 1, 2, 5)


@pytest.mark.parametrize("end", ["2024-01-03", "2024-01-03T00:00:00", "2024-01-03T09:00+09:00"])
@pytest.mark.parametrize("where", [{"path": "x.csv"}, {"source": {"kind": "simulated"}}, {}])
def test_data_loads_back_from_its_dump(where, end):
    data = Data(**where, end=end, symbol=["A", "B"], every="1h", columns={"close": "Last"})
    assert Data.model_validate(data.model_dump(mode="json")) == data


def test_data_needs_one_thing_to_read():
    with pytest.raises(ValueError, match="not both"):
        Data(path="x.csv", source=Simulated())
    with pytest.raises(InputError, match="Give `path` or `source`"):
        Data().load()


def test_any_frame_becomes_bars():
    bars = Simulated(symbols=2, periods=20).bars()
    assert as_bars(bars) is bars
    frame = bars.to_pandas()
    for other in (bars.reverse(), bars.lazy(), frame, frame.set_index(["symbol", "time"])):
        assert_frame_equal(as_bars(other), bars)
    one = frame[:20].drop(columns=["symbol", "end"]).set_index("time").rename_axis(None)
    for index in (one.index, one.index.tz_localize(None).as_unit("ns"), one.index.date):
        assert_frame_equal(read_bars(one.set_axis(index), symbol="SIM1"), bars[:20])


def test_nasdaq_agrees_with_pandas():
    path = files("arch") / "data/nasdaq/nasdaq.csv.gz"
    theirs, ours = pd.read_csv(path), read_bars(path)
    assert ours["time"].to_list() == pd.to_datetime(theirs["Date"], utc=True).to_list()
    np.testing.assert_allclose(ours.select(PRICES), theirs[["Open", "High", "Low", "Close"]])


def test_real_daily_files_agree_with_pandas(market_data):
    bars = read_bars(market_data / "daily")
    for path in (market_data / "daily").iterdir():
        theirs = pd.read_csv(path).dropna()
        theirs = theirs.query("High >= Low")
        theirs = theirs[theirs.eval("High > Low or Volume > 0") | (theirs["Close"].diff() != 0)]
        ours = bars.filter(symbol=path.stem)
        assert ours["time"].to_list() == pd.to_datetime(theirs["Date"], utc=True).to_list()
        np.testing.assert_allclose(ours["close"], theirs.get("Adj Close", theirs["Close"]))


def test_two_real_files_of_one_market_agree(market_data):
    options = {"symbol": "ETHUSDT", "every": "10m", "start": "2021-04-21", "end": "2021-05-19"}
    assert_frame_equal(
        read_bars(market_data / "eth/binance*", **options),
        read_bars(market_data / "multi_asset/binance_14pairs*", **options),
    )
