"""When a market is open, and where each bar lies in that time."""

from outsample.data.sessions.calendars import ALWAYS, CalendarOption, Hours, Sessions, Zone, stated
from outsample.data.sessions.inference import infer
from outsample.data.sessions.placing import place, within

__all__ = [
    "ALWAYS",
    "CalendarOption",
    "Hours",
    "Sessions",
    "Zone",
    "infer",
    "place",
    "stated",
    "within",
]
