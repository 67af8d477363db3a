from datetime import UTC, date, datetime, timedelta

import exchange_calendars
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pydantic import TypeAdapter

from outsample.core.bars import TIME
from outsample.core.durations import parse_duration
from outsample.core.errors import InputError
from outsample.data import filling, read_bars
from outsample.data.filling import carry_forward
from outsample.data.origin import Origin
from outsample.data.resampling import resample
from outsample.data.sessions import ALWAYS, CalendarOption, Hours, Sessions, place, stated

NEW_YORK, SHANGHAI = "America/New_York", "Asia/Shanghai"
MINUTE = pd.Timedelta("1min")


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def rows_at(times, symbol="X"):
    close = 100.0 + np.arange(len(times))
    return pl.DataFrame({"time": pl.Series(pd.to_datetime(times, utc=True)).cast(TIME)}).select(
        symbol=pl.lit(symbol),
        time="time",
        end=pl.lit(None, TIME),
        open=close - 0.5,
        high=close + 1,
        low=close - 1,
        close=close,
        volume=pl.lit(1.0),
    )


def placed(times, **options):
    origin = Origin("x.csv")
    rows = times if isinstance(times, pl.DataFrame) else rows_at(times)
    return *place(rows, origin, **options), " ".join(origin.notes)


def resampled(bars, every, sessions):
    return resample(bars, parse_duration(every), Origin("x.csv"), sessions)


def periods(exchange, start, end, length):
    """The oracle's own bars for an exchange."""
    calendar = exchange_calendars.get_calendar(exchange, start="2023-01-01", end="2024-12-31")
    return calendar.trading_index(start, end, length, force=True)


def local(zone, days, spans, length):
    """Open stamps for each day, from spans given in hours after its midnight."""
    stamps = [
        pd.date_range(day + first * 60 * MINUTE, day + last * 60 * MINUTE, freq=length)[:-1]
        for day in days
        for first, last in spans
    ]
    return stamps[0].append(stamps[1:]).tz_localize(zone)


@pytest.mark.parametrize("every", ["7m", "1h", "4h"])
@pytest.mark.parametrize(
    ("exchange", "start", "end"),
    [("XNYS", "2024-10-30", "2024-12-03"), ("XSHG", "2024-09-25", "2024-10-10")],
)
def test_periods_agree_with_exchange_calendars(exchange, start, end, every):
    bars, sessions, notes = placed(periods(exchange, start, end, "1min").left, calendar=exchange)
    assert notes == ""
    ours, theirs = (
        resampled(bars, every, sessions),
        periods(exchange, start, end, every + "in" * ("m" in every)),
    )
    assert ours["time"].to_list() == theirs.left.to_list()
    assert ours["end"].to_list() == theirs.right.to_list()
    assert ours["volume"].to_list() == (theirs.length / MINUTE).to_list()
    assert_frame_equal(placed(ours, calendar=exchange)[0], ours)
    assert_frame_equal(placed(ours)[0], ours)


@pytest.mark.parametrize(
    ("zone", "spans", "hours"),
    [
        (NEW_YORK, [(9.5, 16)], ("09:30-16:00",)),
        ("Europe/London", [(8, 16.5)], ("08:00-16:30",)),
        ("UTC", [(1.5, 3.5), (5, 7)], ("01:30-03:30", "05:00-07:00")),
        (NEW_YORK, [(-6, 17)], ("18:00-17:00",)),
        (NEW_YORK, [(-7, 17)], ("17:00-17:00",)),
        ("UTC", [(0, 24)], ("00:00-24:00",)),
    ],
)
def test_hours_are_inferred_across_daylight_saving(zone, spans, hours):
    days = pd.bdate_range("2024-03-04", "2024-04-12")
    times = local(zone, days, spans, "15min")
    bars, sessions, notes = placed(times[np.random.default_rng(1).random(len(times)) > 0.05])
    assert sessions == stated(Hours(hours=hours, timezone=zone))
    assert hours[0] in notes
    daily = resampled(placed(times)[0], "1d", sessions)
    assert daily["time"].to_list() == days.tz_localize("UTC").to_list()
    assert daily["end"].to_list() == (days + spans[-1][1] * 60 * MINUTE).tz_localize(zone).to_list()
    assert Sessions.model_validate_json(sessions.model_dump_json()) == sessions
    assert placed(bars)[1] == sessions


@pytest.mark.parametrize("seed", range(20))
def test_chance_gaps_are_not_taken_for_breaks(seed):
    times = pd.date_range("2024-01-01", periods=80, freq="1h")
    kept = times[np.random.default_rng(seed).random(80) > 0.3]
    _, sessions, notes = placed(kept)
    assert sessions.continuous
    assert f"Found {len(times[(times > kept[0]) & (times < kept[-1])].difference(kept))} " in notes


@pytest.mark.parametrize(
    ("exchange", "length", "named"),
    [
        *[("XSHG", length, False) for length in ("1min", "5min", "15min", "30min", "1h")],
        ("XNYS", "5min", False),
        ("XNYS", "30min", True),
        ("XNYS", "1h", True),
    ],
)
def test_close_stamps_are_told_from_open_stamps(exchange, length, named):
    truth = periods(exchange, "2024-03-05", "2024-03-14", length)
    for stamps in (truth.left, truth.right):
        bars, _, notes = placed(stamps, calendar=exchange if named else None)
        assert bars["time"].to_list() == truth.left.to_list()
        assert bars["end"].to_list() == truth.right.to_list()
        assert ("Moved" in notes) == (stamps[0] != truth.left[0])


def test_the_option_beats_the_vendor_and_the_vendor_beats_inference():
    truth = periods("XSHG", "2024-03-05", "2024-03-08", "5min")

    def first(vendor, stamp):
        rows = rows_at(truth.right).with_columns(stamped_close=vendor)
        bars = placed(rows, stamp=stamp)[0]
        assert "stamped_close" not in bars
        return bars["time"][0]

    assert first(False, None) == first(True, "open") == truth.right[0]
    assert first(True, None) == first(False, "close") == truth.left[0]


def test_an_opening_auction_does_not_shift_the_periods():
    days = pd.bdate_range("2024-03-04", "2024-03-08")
    bars, sessions, _ = placed(local(SHANGHAI, days, [(9.5, 11.5), (13, 15)], "1min") + MINUTE)
    auctions = (days + 570 * MINUTE).tz_localize(SHANGHAI)
    with_auction, sessions, _ = placed(sorted([*auctions, *bars["end"]]))
    hourly = resampled(with_auction, "1h", sessions).filter(pl.col("volume") > 1)
    assert hourly["time"].to_list() == periods("XSHG", days[0], days[-1], "1h").left.to_list()


def test_a_date_moves_only_where_the_market_never_closes():
    for days, moved in [(pd.date_range, 1), (pd.bdate_range, 0)]:
        dates = days("2024-02-05", "2024-02-16", tz="UTC")
        bars = placed(dates, stamp="close")[0]
        assert bars["time"].to_list() == (dates - timedelta(moved)).to_list()


@pytest.mark.parametrize("exchange", ["XNYS", "XSHG", "XLON", "XETR", "XTKS", "XHKG", "XASX"])
def test_daily_bars_end_at_the_close_of_the_exchange_they_fit(exchange):
    calendar = exchange_calendars.get_calendar(exchange, start="2023-01-01", end="2024-12-31")
    bars, sessions, _ = placed(calendar.sessions)
    assert sessions.exchange == exchange
    assert bars["end"].to_list() == calendar.closes.to_list()
    assert placed(bars)[1] == sessions


def test_days_stamped_by_the_bell_become_dates():
    calendar = exchange_calendars.get_calendar("XNYS", start="2023-01-01", end="2024-12-31")
    for bell in (calendar.opens, calendar.closes):
        assert_frame_equal(placed(bell.to_list())[0], placed(calendar.sessions)[0])


def test_doubtful_holidays_end_at_midnight():
    days = exchange_calendars.get_calendar("XNYS", start="2023-01-01", end="2024-12-31").sessions
    extra = days.union([pd.Timestamp("2023-11-23")])
    for rows in (rows_at(extra), rows_at(days.delete(range(50, 60))), rows_at(days, "GC=F")):
        bars, sessions, _ = placed(rows)
        assert sessions.exchange is None
        assert (bars["end"] - bars["time"] == timedelta(1)).all()


def test_a_friday_night_belongs_to_monday():
    hours = Hours(hours=["21:00-01:00", "09:00-11:30", "13:30-15:00"], timezone=SHANGHAI)
    days = pd.bdate_range("2024-03-07", "2024-03-12")
    times = local(SHANGHAI, days, [(9, 11.5), (13.5, 15), (21, 25)], "30min")
    bars, sessions, notes = placed(times, calendar=hours)
    assert notes == ""
    daily = resampled(bars, "1d", sessions)
    assert daily.select(pl.col("time").dt.day(), "volume").rows() == [
        (7, 8),
        (8, 16),
        (11, 16),
        (12, 16),
    ]


def test_sessions_that_close_after_midnight_utc_read_back():
    times = local(NEW_YORK, pd.bdate_range("2024-01-08", "2024-01-19"), [(4, 20)], "1h")
    bars, sessions, _ = placed(times)
    daily = resampled(bars, "1d", sessions)
    assert daily.select("time", "end").row(0) == (utc(2024, 1, 8), utc(2024, 1, 9, 1))
    assert_frame_equal(resampled(placed(daily)[0], "1d", sessions), daily)


def test_a_week_is_finished_on_its_last_trading_day():
    days = pd.bdate_range("2024-03-18", "2024-03-28")  # Good Friday follows.
    bars, sessions, _ = placed(days, calendar="XNYS")
    weeks = resampled(bars, "1w", sessions)
    assert weeks["end"].to_list() == [utc(2024, 3, 22, 20), utc(2024, 3, 28, 20)]
    assert_frame_equal(resampled(bars[:-1], "1w", sessions), weeks[:1])
    again, inferred, _ = placed(weeks)
    assert_frame_equal(resampled(again, "1w", inferred), weeks)


def gappy():
    times = periods("XSHG", "2024-03-04", "2024-03-19", "5min").left
    kept = np.random.default_rng(2).random(len(times)) > 0.4
    kept[[0, -1]] = True
    return times, *placed(times[kept], calendar="XSHG")


@pytest.mark.parametrize("every", ["35m", "1h", "1d", "1w"])
def test_closed_bars_never_change(every):
    _, bars, sessions, _ = gappy()
    whole = resampled(bars, every, sessions)
    for count in range(160, bars.height, 7):
        known = whole.filter(pl.col("end") <= bars["end"][count - 1])
        assert_frame_equal(resampled(bars[:count], every, sessions), known)


def test_gaps_are_counted_in_session_time():
    times, bars, _, notes = gappy()
    assert f"Found {len(times) - bars.height} periods" in notes


@pytest.mark.parametrize("limit", [0, 1, 3, 10**30])
def test_carrying_forward_agrees_with_a_slow_twin(limit):
    times, bars, sessions, _ = gappy()
    closes, expected, since = dict(bars.select("time", "close").rows()), [], None
    for before, time in zip([times[0], *times], times, strict=False):
        if time in closes:
            close, since = closes[time], 0
        else:
            since = since + 1 if since is not None and time - before == 5 * MINUTE else None
        if since is not None and since <= limit:
            expected.append((time, time + 5 * MINUTE, close, since > 0))
    filled = carry_forward(bars, sessions, limit)
    assert filled.select("time", "end", "close", "filled").rows() == expected
    made = filled.filter("filled")
    assert made.equals(made.with_columns(high="close", low="close", open="close", volume=0.0))
    assert_frame_equal(filled.filter(~pl.col("filled")).drop("filled"), bars)
    for count in (40, 41, 42, 43):
        known = filled.filter(pl.col("end") <= bars["end"][count - 1])
        assert_frame_equal(carry_forward(bars[:count], sessions, limit), known)


def test_carrying_forward_has_a_limit():
    bars = placed(["2023-01-01 00:00:00", "2023-01-01 00:00:01", "2024-01-01 00:00:00"])[0]
    assert carry_forward(bars, ALWAYS, 5).height == 8
    with pytest.raises(InputError, match=f"{filling.MOST_FILLED:,} bars"):
        carry_forward(bars, ALWAYS, 10**9)


def test_the_timetable_says_which_bar_ends_a_session():
    times = periods("XNYS", "2024-11-26", "2024-12-02", "30min").left
    bars, sessions, _ = placed(times[times != utc(2024, 11, 27, 20, 30)][:-1], calendar="XNYS")
    last = bars.filter(sessions.ends_session(bars))
    assert last["end"].to_list() == [utc(2024, 11, 26, 21), utc(2024, 11, 29, 18)]


def test_bars_outside_stated_sessions_are_dropped_and_counted():
    days = pd.bdate_range("2024-03-07", "2024-03-12")
    bars, _, notes = placed(local(NEW_YORK, days, [(4, 20)], "30min"), calendar="NYSE")
    assert bars["time"].to_list() == periods("XNYS", days[0], days[-1], "30min").left.to_list()
    assert "Dropped 76 bars outside" in notes
    with pytest.raises(InputError, match="timezone: America/New_York"):
        placed(local("UTC", days, [(9.5, 16)], "30min"), calendar="NYSE")


@pytest.mark.parametrize(
    ("start", "end"), [("1989-01-02", "1991-01-31"), ("2099-01-05", "2099-02-05")]
)
def test_dates_that_a_calendar_does_not_know_are_refused(start, end):
    with pytest.raises(InputError, match="XSHG calendar knows only 1990-12-03"):
        placed(pd.bdate_range(start, end), calendar="XSHG")


@pytest.mark.parametrize("length", ["1s", "1D"])
@pytest.mark.parametrize("stray", ["1970-01-01", "2199-01-01"])
def test_a_stray_date_is_refused(stray, length):
    with pytest.raises(InputError, match=f"row at {stray}.*years from the rest"):
        placed(sorted([pd.Timestamp(stray), *pd.date_range("2020-01-01", periods=50, freq=length)]))


@pytest.mark.parametrize(
    ("calendar", "message"),
    [
        ("XNSY", "Did you mean"),
        ({"hours": ["9-5"], "timezone": "UTC"}, "like 09:30-16:00"),
        ({"hours": ["09:00-12:00", "11:00-15:00"], "timezone": "UTC"}, "without overlap"),
        ({"hours": [], "timezone": "UTC"}, "must list"),
        ({"hours": ["09:00-12:00"], "timezone": "Asia/Shangai"}, SHANGHAI),
    ],
)
def test_bad_calendars_are_refused(calendar, message):
    with pytest.raises(ValueError, match=message):
        TypeAdapter(CalendarOption).validate_python(calendar)


def test_bitmex_candles_give_the_published_bar(market_data):
    bars = read_bars(market_data / "btc/bitmex_XBTUSD_1m_2020.csv.gz", every="10m")
    bar = bars.filter(time=utc(2020, 9, 30))
    assert bar.select("high", "low", "close", "volume").row(0) == (
        10842,
        10827.5,
        10828,
        13_500_945,
    )
    # BitMEX rounds the coin that a dollar buys to a whole satoshi.
    coins = bars["homeNotional"] / bars["volume"]
    np.testing.assert_allclose(1 / bars["vwap"], coins, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", ["IF_main_5m*", "IC_main_5m*", "SSE*"])
def test_chinese_files_make_four_hourly_bars_a_day(market_data, name):
    bars = read_bars(market_data / "cn_futures" / name, every="1h", start=date(2016, 2, 1))
    assert (bars["end"] - bars["time"] == timedelta(hours=1)).all()
    assert bars.group_by(pl.col("time").dt.date()).len()["len"].median() == 4
    assert bars["time"].dt.minute()[:4].to_list() == [30, 30, 0, 0]
