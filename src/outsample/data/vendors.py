"""What a file's headers give away about its clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import time

import polars as pl

from outsample.data.names import CHINESE_CLOSES, CLOSE_TIMES, UNNAMED, key, keys

_PYUPBIT = {*keys("open high low close volume value")}
_OPEN_TIMES = keys("open_time time_open start_time gmt_time time_est")


@dataclass(frozen=True)
class Vendor:
    name: str = ""
    zone: str | None = None
    stamped_close: bool | None = None


def find_vendor(headers: Sequence[str], found: Mapping[str, str], times: pl.Series) -> Vendor:
    """`times` are on the file's own clock."""
    names, stamp = set(map(key, headers)), key(found["time"])
    if "end" in found:
        return Vendor(stamped_close=False)
    if {"homenotional", "foreignnotional"} <= names:
        return Vendor("BitMEX", "UTC", stamped_close=True)
    if stamp == "timeest":  # New York's winter time, all year.
        return Vendor("HistData", "Etc/GMT+5", stamped_close=False)
    if stamp in UNNAMED and names >= _PYUPBIT:
        return Vendor("pyupbit", "Asia/Seoul", stamped_close=False)
    if stamp in CLOSE_TIMES:
        return Vendor(stamped_close=True)
    if stamp in _OPEN_TIMES or stamp.startswith("candledatetime") or "tickvol" in names:
        return Vendor(stamped_close=False)
    if key(found["close"]) in CHINESE_CLOSES or "tscode" in names:
        return _chinese(times.dt.time())
    return Vendor()


def true_closes(times: pl.Series, vendor: Vendor) -> pl.Series:
    """Close stamps in UTC, at the moments when the bars really closed."""
    times = times.dt.round("1s")  # Binance and others close at 59.999 seconds.
    clock = times.dt.convert_time_zone("Asia/Shanghai").dt.time()
    if vendor.zone != "Asia/Shanghai" or (clock == time(11, 30)).any():
        return times
    # TongDaXin stamps the morning's last bar 13:00.
    return times.zip_with((clock != time(13)).fill_null(True), times.dt.offset_by("-90m"))


def _chinese(clock: pl.Series) -> Vendor:
    """Chinese headers also top the bars of other markets, which trade through the lunch hour."""
    lunch = clock.is_between(time(12), time(13), closed="none")
    dawn = clock.is_between(time(3), time(9), closed="none")
    if (lunch | dawn).any() or not clock.is_between(time(9), time(15)).any():
        return Vendor()
    opens = (clock == time(9, 30)).any() and (clock == time(13)).any()
    closes = clock.is_in([time(11, 30), time(15)]).any() and not opens
    return Vendor("a Chinese vendor", "Asia/Shanghai", stamped_close=closes or None)
