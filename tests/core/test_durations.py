import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.core.durations import YEAR, format_duration, parse_duration
from outsample.core.errors import InputError


@pytest.mark.parametrize(
    ("ours", "theirs"), [("30s", "30s"), ("10m", "10min"), ("4h", "4h"), ("1d", "1D"), ("2w", "2W")]
)
def test_durations_agree_with_pandas(ours, theirs):
    assert pd.Timedelta(microseconds=parse_duration(ours)) == pd.Timedelta(theirs)


@given(st.integers(1, 100 * YEAR))
def test_a_formatted_duration_parses_back(length):
    assert parse_duration(format_duration(length)) == length


@pytest.mark.parametrize("text", ["", "10", "0m", "-1h", "1.5h", "1M", "1mo", "9999999w"])
def test_unclear_durations_are_refused(text):
    with pytest.raises(InputError, match="such as 10m"):
        parse_duration(text)
