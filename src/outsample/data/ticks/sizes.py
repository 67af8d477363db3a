"""How much goes into one bar: a length of time, or so many ticks, units or dollars."""

import math
import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from outsample.core.durations import parse_duration
from outsample.core.errors import InputError

_EVENTS = re.compile(r"(\d+(?:\.\d+)?(?:e\+?\d+)?) ?(t|ticks?|volume|dollars?)")
_MEASURES = {"t": "ticks", "v": "volume", "d": "dollars"}


class EventSize(NamedTuple):
    amount: float
    measure: str


def is_event_size(every: str) -> bool:
    """Whether `every` counts ticks, volume or dollars, rather than time."""
    return _EVENTS.fullmatch(every) is not None


def parse_size(every: str) -> EventSize | int:
    """An event size, or a duration in microseconds."""
    if match := _EVENTS.fullmatch(every):
        if not 0 < float(match[1]) < math.inf:
            raise InputError(f"'{every}' is not a bar size. Write a finite amount above zero.")
        return EventSize(float(match[1]), _MEASURES[match[2][0]])
    try:
        return parse_duration(every)
    except InputError as error:
        raise InputError(
            f"{error} Trades also make bars of `500 ticks`, `1000 volume` or `1e6 dollars`."
        ) from None


def _checked(every: str) -> str:
    parse_size(every)
    return every


BarSize = Annotated[str, AfterValidator(_checked)]
