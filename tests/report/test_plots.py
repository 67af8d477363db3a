from datetime import UTC, datetime

import polars as pl
import pytest

from outsample.report.plots import DATES, open_hours

HOURS = pl.datetime_range(
    datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 21, tzinfo=UTC), "1h", eager=True
)


def test_nights_are_cut_from_an_axis_and_no_bar_is():
    times = HOURS.filter(HOURS.dt.hour().is_between(9, 14)).head(18)
    assert [cut["bounds"] for cut in open_hours(times)["rangebreaks"]] == [
        ("2024-01-01 15:00:00", "2024-01-02 09:00:00"),
        ("2024-01-02 15:00:00", "2024-01-03 09:00:00"),
    ]


@pytest.mark.parametrize(
    "times", [HOURS, HOURS.filter(HOURS.dt.day() != 9), HOURS.head(1), HOURS.head(0)]
)
def test_a_market_that_is_mostly_open_keeps_its_gaps(times):
    assert open_hours(times) == DATES
