import numpy as np
import pandas as pd
import pytest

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
