from datetime import UTC, datetime

import exchange_calendars
import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import simulated
from polars.testing import assert_frame_equal

from outsample import InputError
from outsample.features import Calendar
from outsample.study.audit.features import audit_feature

PARTS = ["minute", "hour", "weekday", "day", "week", "month", "quarter"]
NEW_YORK = "America/New_York"


def bars_at(times, length, ends=None):
    times = pd.DatetimeIndex(times)
    times = times.tz_convert("UTC") if times.tz else times.tz_localize("UTC")
    ends = times + pd.Timedelta(length) if ends is None else ends
    prices = dict.fromkeys(["open", "high", "low", "close", "volume"], 1.0)
    frame = pl.from_pandas(pd.DataFrame({"symbol": "A", "time": times, "end": ends} | prices))
    return frame.with_columns(pl.col("time", "end").cast(pl.Datetime("us", "UTC")))


def assert_foretells_every_bar(bars, kept=slice(None), since=0, **options):
    """`bars` has every bar that was due. Only those `kept` are shown."""
    actual = Calendar(parts=PARTS, **options).compute(bars)
    told = Calendar(parts=PARTS, ahead=3, **options).compute(bars[:-3][kept])
    for steps in (1, 2, 3):
        expected = actual.shift(-steps)[:-3][kept].to_numpy()
        ours = told.select(f"{part}_ahead_{steps}" for part in PARTS).to_numpy()
        np.testing.assert_array_equal(ours[since:], expected[since:])


def test_parts_match_pandas_on_the_local_clock():
    times = pd.date_range("2023-12-20", "2024-04-10", freq="95min", tz=NEW_YORK)
    ours = Calendar(parts=PARTS, timezone=NEW_YORK).compute(bars_at(times, "95min"))
    week = times.isocalendar().week.astype(int)
    theirs = times.minute, times.hour, times.day_of_week + 1, times.day, week, times.month
    assert ours.columns == PARTS
    np.testing.assert_array_equal(ours.to_numpy().T, [*theirs, times.quarter])


def test_a_date_is_not_moved_by_a_zone():
    bars = bars_at(["2024-03-28", "2024-04-01"], "20h")
    assert Calendar(calendar="NYSE", ahead=1).compute(bars).to_dict(as_series=False) == {
        "weekday": [4, 1],
        "month": [3, 4],
        "weekday_ahead_1": [1, 2],  # past Good Friday
        "month_ahead_1": [4, 4],
    }


@pytest.mark.parametrize("kept", [slice(None), slice(None, None, 3)])
def test_an_exchanges_sessions_are_foretold_whichever_rows_came(kept):
    days = exchange_calendars.get_calendar("XNYS").sessions_in_range("2022-01-01", "2024-01-04")
    assert_foretells_every_bar(bars_at(days, "21h"), kept, calendar="NYSE")


@pytest.mark.parametrize(
    ("exchange", "every"), [("XNYS", "1h"), ("XNYS", "4h"), ("XNYS", "5min"), ("XSHG", "90min")]
)
def test_nights_lunches_and_half_days_are_foretold(exchange, every):
    spans = exchange_calendars.get_calendar(exchange).trading_index(
        "2023-10-30", "2023-12-01", every, force=True
    )
    assert_foretells_every_bar(bars_at(spans.left, every, spans.right), calendar=exchange)


def test_bars_on_the_hour_stay_on_it():
    hours = pd.date_range("2024-03-04", "2024-03-16", freq="h", tz=NEW_YORK)
    hours = hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 16)]
    assert_foretells_every_bar(bars_at(hours, "1h"), calendar="NYSE")


@pytest.mark.parametrize(
    ("spacing", "length"), [("B", "1D"), ("W-MON", "7D"), ("MS", "28D"), ("QS", "89D")]
)
def test_without_a_calendar_bars_step_by_their_length(spacing, length):
    assert_foretells_every_bar(
        bars_at(pd.date_range("2020-01-01", periods=40, freq=spacing), length)
    )


def test_a_weekend_in_which_the_clocks_change_is_skipped():
    hours = pd.date_range("2024-03-04", "2024-03-16", freq="h", tz=NEW_YORK)
    assert_foretells_every_bar(bars_at(hours[hours.day_of_week < 5], "1h"), timezone=NEW_YORK)


def test_weekends_count_only_once_one_has_been_seen():
    bars = bars_at(pd.date_range("2024-01-04", periods=20), "1D")  # from a Thursday
    told = Calendar(ahead=1).compute(bars)["weekday_ahead_1"]
    assert told[:11].to_list() == [5, 1, 1, 1, 2, 3, 4, 5, 6, 7, 1]
    assert_foretells_every_bar(bars, calendar="24/7")


@pytest.mark.parametrize("every", ["1h", "8h", "1d", "1w"])
@pytest.mark.parametrize("calendar", [None, "NYSE"])
def test_no_later_row_is_read(every, calendar):
    bars = simulated(200, every=every, gaps=0.2, weekdays=False, symbols=2)
    moments = bars["time"].unique().sort()
    bars = bars.filter((pl.col("symbol") == "SIM1") | (pl.col("time") >= moments[5]))
    step = Calendar(parts=PARTS, ahead=2, calendar=calendar)
    whole = step.compute(bars)
    for cut in (1, 2, 3, 5, 6, 8, 50, 151):
        known = bars["time"] <= moments[cut]
        assert_frame_equal(step.compute(bars.filter(known)), whole.filter(known))
    assert audit_feature(step, bars, thorough=False) is None


def test_what_cannot_be_foretold_is_refused():
    edges = pd.Timestamp(datetime(2024, 1, 1, tzinfo=UTC)) + pd.to_timedelta(
        np.arange(30) ** 2, "s"
    )
    ticks = bars_at(edges[:-1], None, edges[1:])
    assert Calendar(parts=["minute"]).compute(ticks)["minute"][-1] == 13
    with pytest.raises(InputError, match="no fixed length"):
        Calendar(ahead=1).compute(ticks)
    for year in ("1980", "2150"):
        with pytest.raises(InputError, match="sessions of XSHG are not known"):
            Calendar(ahead=1, calendar="XSHG").compute(bars_at(pd.date_range(year, None, 9), "1D"))
