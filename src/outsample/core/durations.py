"""Lengths of time, written as `10m` or `1d` and counted in ticks of `TIME`."""

import re
from typing import Annotated

from pydantic import AfterValidator

from outsample.core.bars import DAY
from outsample.core.errors import InputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
WEEK = 7 * DAY
YEAR = round(365.25 * DAY)

_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1000, "us": 1}


def parse_duration(text: str) -> int:
    """The microseconds in `text`."""
    # Capitals are refused because `1M` is a month to some tools and a minute to others.
    match = re.fullmatch(r"([0-9]{1,18})([a-z]+)", text)
    length = int(match[1]) * _UNITS.get(match[2], 0) if match else 0
    if not 0 < length <= 100 * YEAR:
        raise InputError(
            f"'{text}' is not a duration. Write a whole number above zero and one of "
            "s, m, h, d or w, such as 10m or 1d, up to 100 years."
        )
    return length


def format_duration(length: int) -> str:
    """The inverse of `parse_duration`, in the largest unit that fits."""
    return next(f"{length // size}{unit}" for unit, size in _UNITS.items() if length % size == 0)


def _checked(text: str) -> str:
    parse_duration(text)
    return text


Duration = Annotated[str, AfterValidator(_checked)]
