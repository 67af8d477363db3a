from bisect import bisect_right
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar

from outsample.core.bars import PRICES
from outsample.core.errors import InputError
from outsample.data import Simulated, read_bars
from outsample.data.origin import Origin
from outsample.data.outside import Outside, join

HOLIDAYS = set(USFederalHolidayCalendar().holidays("1960", "2030").date)


def series(dates, symbol="S", values=None):
    values = np.arange(1.0, len(dates) + 1) if values is None else values
    frame = pd.DataFrame({"date": dates} | dict.fromkeys(PRICES, values))
    return read_bars(frame, symbol=symbol, stamp="open")


def joined(bars, other, **options):
    origin = Origin("x.csv")
    return join(bars, [(Outside(path="y.csv", **options), other)], origin), " ".join(origin.notes)


def hourly(start, days):
    return Simulated(symbols=2, every="1h", periods=24 * days, start=start, weekdays=False).bars()


def published(name, day):
    """The slow twin: the day at whose end FRED has the value, found by walking the calendar."""
    if name == "DCOILWTICO":
        day += timedelta(10)
    elif name == "DEXUSNZ":
        day += timedelta(1)
        while day.weekday() != 0:
            day += timedelta(1)
        day += timedelta(1)
    elif not (name.startswith("T") and day >= date(2019, 6, 21)):
        day += timedelta(1)
        while day.weekday() > 4 or day in HOLIDAYS:
            day += timedelta(1)
    return datetime.combine(day + timedelta(1), time(), ZoneInfo("America/New_York"))


def test_no_fred_value_is_seen_before_it_was_published(market_data):
    spy = read_bars(market_data / "daily/SPY.csv", start="2004-01-01", end="2024-09-30")
    for path in (market_data / "fred").iterdir():
        raw = pd.read_csv(path, na_values=".", index_col=0, parse_dates=True).dropna()["2003":]
        values = raw[path.stem].tolist()
        known = [published(path.stem, day).timestamp() for day in raw.index.date]
        other = series(raw.index, path.stem, values)
        kept = set(other["time"].dt.date())
        rows = [
            (k, v) for k, v, day in zip(known, values, raw.index.date, strict=True) if day in kept
        ]
        known, values = zip(*rows, strict=True)
        for bars in (spy, hourly("2019-05-20", 60)):
            expected = [values[bisect_right(known, end) - 1] for end in bars["end"].dt.epoch("s")]
            assert joined(bars, other)[0][f"outside_{path.stem}"].to_list() == expected


def test_a_ticker_is_known_at_its_own_close(market_data):
    spy, gold = (read_bars(market_data / f"daily/{name}.csv") for name in ("SPY", "GC_F"))
    apple = read_bars(market_data / "daily/AAPL.csv", start="2010-01-01")
    bars = joined(apple, spy, columns=["close", "volume"])[0].join(spy, on="time")
    assert bars["outside_SPY"].to_list() == bars["close_right"].to_list()
    assert bars["outside_SPY_volume"].to_list() == bars["volume_right"].to_list()
    # Gold and Shanghai close after and before New York, so each pair sees the day before.
    for target, other in [
        (apple, gold),
        (read_bars(market_data / "cn_futures/IC_main_daily.csv"), spy),
    ]:
        earlier = target.join_asof(other, on="time", allow_exact_matches=False)["close_right"]
        assert joined(target, other, name="x")[0]["outside_x"].to_list() == earlier.to_list()


@pytest.mark.parametrize(
    ("spacing", "first_seen"),
    [("D", (1, 12)), ("7D", (1, 22)), ("MS", (4, 4)), ("QS", (7, 2)), ("YS", (1, 1))],
)
def test_the_cautious_lag_grows_with_the_spacing(spacing, first_seen):
    other = series(pd.date_range("2021-01-01", "2026-01-01", freq=spacing))
    bars = Simulated(every="1d", periods=1200, start="2021-01-01", weekdays=False).bars()
    seen = joined(bars, other)[0].drop_nulls("outside_S")
    expected = datetime(2021, *first_seen) if spacing != "YS" else datetime(2023, 1, 2)
    assert (seen["end"][0], seen["outside_S"][0]) == (expected.replace(tzinfo=UTC), 1)


def test_a_stated_lag_counts_from_the_end_of_the_period():
    bars, _ = joined(
        hourly("2024-01-01", 9), series(pd.date_range("2024-01-01", periods=9)), lag="3h"
    )
    assert bars.filter(outside_S=2)["end"].min() == datetime(2024, 1, 3, 3, tzinfo=UTC)


def test_stale_values_become_null_and_too_many_drop_the_series():
    bars, short = hourly("2024-01-01", 60), series(pd.date_range("2023-12-01", "2024-01-20"))
    dropped, notes = joined(bars, short)
    assert dropped.equals(bars)
    assert "Dropped the series S" in notes
    kept = joined(bars, short, max_missing=0.5)[0].drop_nulls("outside_S")
    assert kept["end"].max() == datetime(2024, 1, 21, tzinfo=UTC) + timedelta(10 + 12)


def test_unfit_series_are_refused():
    bars, other = hourly("2024-01-01", 3), series(pd.date_range("2023-12-01", "2024-01-20"))
    with pytest.raises(InputError, match="Did you mean 'close'"):
        joined(bars, other, columns=["Close"])
    with pytest.raises(InputError, match="holds 2 symbols"):
        joined(bars, bars)
    with pytest.raises(InputError, match="another `name`"):
        joined(bars.with_columns(outside_S=pl.lit(1.0)), other)


def test_series_that_share_a_rule_share_a_note():
    origin, dates = Origin("x.csv"), pd.date_range("2023-12-01", "2024-01-20")
    lags = {"A": "1d", "B": "2d", "C": "1d"}
    others = [(Outside(path="y.csv", lag=lag), series(dates, name)) for name, lag in lags.items()]
    join(hourly("2024-01-01", 5), others, origin)
    assert origin.notes == [
        "x.csv: Joined the series A, C, taking each value as known 1d after its period ends.",
        "x.csv: Joined the series B, taking each value as known 2d after its period ends.",
    ]
