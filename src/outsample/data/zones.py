"""The zone that a header such as `Time (UTC+8)` states."""

import re
from zoneinfo import available_timezones

from outsample.data.names import key
from outsample.data.origin import Origin

# Over a whole column, EST means New York's clock and not its winter time alone.
_PLACES = {
    "UTC": "utc gmt",
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cdt",
    "America/Denver": "mst mdt",
    "America/Los_Angeles": "pt pst pdt pacific",
    "Europe/London": "bst london",
    "Europe/Berlin": "cet cest mez mesz",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk",
    "Asia/Seoul": "kst",
    "Asia/Tokyo": "jst",
    "Asia/Hong_Kong": "hkt",
    "Asia/Singapore": "sgt",
    "Asia/Shanghai": "北京时间",
    "Australia/Sydney": "aest aedt",
}
_ZONES = {word: zone for zone, words in _PLACES.items() for word in words.split()}
_SHARED = {"cst", "ist"}  # Chicago or China, and India, Israel or Ireland.
_OFFSET = re.compile(r"(?i)(?:utc|gmt|\() ?([+-]) ?(\d\d?):?(\d\d)?(?!\d)")


def header_zone(header: str, timezone: str | None, origin: Origin) -> str | None:
    """The header's zone, or else `timezone`."""
    zone, is_stated = _stated(header.replace("\N{MINUS SIGN}", "-"))
    if zone is None and is_stated and timezone is None:
        raise origin.refusal(f"column '{header}' names a zone that is not clear. Set `timezone`.")
    if zone not in (None, "UTC", timezone):
        origin.note(f"Took times with no zone as {zone}, as the column '{header}' says.")
    return zone or timezone


def _stated(header: str) -> tuple[str | None, bool]:
    """The zone if it is clear, and whether the header speaks of one."""
    for name in re.findall(r"[A-Z]\w+(?:/[\w+-]+)+", header):
        if name in available_timezones():
            return name, True
    if offset := _OFFSET.search(header):
        sign, hours, minutes = offset[1], int(offset[2]), int(offset[3] or 0)
        if minutes or hours > 12:
            return "Asia/Kolkata" if (sign, hours, minutes) == ("+", 5, 30) else None, True
        return f"Etc/GMT{hours if sign == '-' else -hours:+}", True  # Their signs are reversed.
    if key(header) == "timeest":  # HistData's, which keeps winter time all year.
        return None, False
    words = re.findall(r"[^\W_]+", header.lower())
    return next((_ZONES[word] for word in words if word in _ZONES), None), bool(_SHARED & {*words})
