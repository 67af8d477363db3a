import exchange_calendars
import numpy as np
import pandas as pd
import pytest

from outsample.data import Data, read_bars

NYSE = exchange_calendars.get_calendar("XNYS", start="2022-01-01", end="2023-12-31").schedule
WEEKDAYS = pd.bdate_range("2023-01-02", "2023-06-30")
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)


def table(stamps):
    close = 100.0 + np.arange(len(stamps))
    prices = {"open": close, "high": close + 1, "low": close - 1, "close": close}
    return pd.DataFrame({"date": stamps, **prices, "volume": 1})


def edges(stamps, **options):
    bars = read_bars(table(stamps), **options)
    return [bars[name].dt.replace_time_zone(None).to_list() for name in ("time", "end")]


def seen(stamps, outside, series=None, **options):
    """For each traded bar, the stamp of the latest outside row that it was given."""
    table(outside).to_csv("other.csv", index=False)
    data = Data(series=[{"path": "other.csv", "name": "x"} | (series or {})], **options)
    return pd.Series(
        outside[data.load(table(stamps)).bars["outside_x"].to_numpy().astype(int) - 100]
    )


@pytest.mark.parametrize("clock", ["09:30:00", "16:00:00", "23:59:59"])
@pytest.mark.parametrize("options", [{}, {"timezone": "America/New_York"}, {"calendar": "XNYS"}])
def test_days_of_a_known_exchange_end_at_its_close_whatever_their_hour(clock, options):
    closes = NYSE["close"].dt.tz_localize(None)
    assert edges(NYSE.index + pd.Timedelta(clock), **options) == [list(NYSE.index), list(closes)]


def test_days_of_an_unknown_market():
    whole = [list(WEEKDAYS), list(WEEKDAYS + DAY)]
    assert edges(WEEKDAYS + 16 * HOUR) == edges(WEEKDAYS + DAY) == whole
    assert edges(WEEKDAYS + 15 * HOUR, timezone="Asia/Tokyo")[1] == list(WEEKDAYS + 6 * HOUR)
    opens = WEEKDAYS - 2 * HOUR
    assert edges(opens) == edges(opens, calendar="24/5") == [list(opens), list(opens + DAY)]
    assert edges(WEEKDAYS + 16 * HOUR, calendar="24/5")[1] == list(WEEKDAYS + 16 * HOUR)
    assert edges(WEEKDAYS + 16 * HOUR, stamp="open")[0] == list(WEEKDAYS + 16 * HOUR)
    days = pd.date_range("2023-01-01", periods=30)
    assert edges(days + pd.Timedelta("23:59:59")) == [list(days), list(days + DAY)]


@pytest.mark.parametrize("rule", ["W", "W-FRI", "W-SAT", "ME", "QE", "YE"])
def test_pandas_periods_are_read_as_pandas_means_them(rule):
    stamps = pd.date_range("2015-02-01", "2023-12-31", freq=rule)
    periods = stamps.to_period()
    assert edges(stamps) == [list(periods.start_time), list((periods + 1).start_time)]
    assert edges(stamps, stamp="open")[0] == list(stamps)


def test_weeks_stamped_by_an_open_stay():
    mondays = pd.date_range("2023-01-02", periods=9, freq="7D")
    for opens in (mondays, mondays - 2 * HOUR):
        assert edges(opens) == [list(opens), list(opens + 7 * DAY)]


@pytest.mark.parametrize("rule", ["W", "W-WED", "W-FRI", "ME", "BME"])
def test_no_later_day_is_joined_to_a_period(rule, scratch):
    stamps = pd.date_range("2022-02-01", "2023-12-01", freq=rule)
    assert (stamps - seen(stamps, NYSE.index)).between(0 * DAY, 5 * DAY).all()


def test_a_doubtful_outside_week_is_known_only_when_both_readings_are_over(scratch):
    sundays, days = pd.date_range("2021-12-01", "2024-01-01", freq="W"), NYSE.index
    assert (days - seen(days, sundays)).min() == 8 * DAY
    assert (days - seen(days, sundays, {"stamp": "close"})).min() == DAY


def test_an_unknown_exchange_sees_nothing_from_after_its_earliest_close(scratch):
    hours = pd.date_range("2023-01-01", "2023-07-02", freq="h")
    assert list(seen(WEEKDAYS, hours) + HOUR) == list(WEEKDAYS)
    assert list(seen(WEEKDAYS, hours, calendar="24/5") + HOUR) == list(WEEKDAYS + DAY)
