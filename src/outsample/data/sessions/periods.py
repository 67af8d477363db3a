"""Which day, week or month a stamp stands for.

A bar that ends too late is handed outside values from its future, and an outside series that ends
too early hands them over. So where a stamp may be an open or a close, traded bars take the earlier
end and outside series the later.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import DAY, as_times, ticks
from outsample.core.durations import HOUR, MINUTE, SECOND, WEEK
from outsample.data.sessions import daily
from outsample.data.sessions.calendars import Sessions, stated
from outsample.data.sessions.hours import wall_clock, weekday
from outsample.data.sessions.stamps import MOVED_TO_OPEN
from outsample.data.spacing import commonest

_AFTERNOON, _EVENING, _LAST_MINUTE = 15 * HOUR, 17 * HOUR, DAY - MINUTE
_MONDAY, _FRIDAY, _SUNDAY = 0, 4, 6
_MONTHS = {31 * DAY: 1, 92 * DAY: 3, 366 * DAY: 12}
_CLOSES = "Took the stamps of {} for the ends of their periods. Set `stamp: open` if they are not."
_DOUBT = "The stamps of {{}} may be opens or closes. Took them for {}, to be safe. Set `stamp`."


@dataclass(frozen=True)
class Periods:
    """Gives bars of a day or longer their `time` and `end`, one symbol at a time."""

    given: Sessions | None
    timezone: str | None
    span: tuple[int, int]
    outside: bool
    """Whether these are the bars of an outside series."""
    tally: Counter[str] = field(default_factory=Counter)

    def timed(self, own: pl.DataFrame, length: int) -> tuple[pl.DataFrame, Sessions | None]:
        """The bars, and their market if it is known."""
        stamps = ticks(own["time"])
        said = own["stamped_close"].any() if own["stamped_close"].count() else None
        zone = self.timezone or (self.given.timezone if self.given else "UTC")
        wall = wall_clock(stamps, zone) if (stamps % DAY).any() else stamps
        clock = commonest(wall % DAY)
        dated = clock == 0
        # Daylight saving can carry a stamp over midnight, and it still belongs to the same date.
        dates = (wall - clock + DAY // 2) // DAY * DAY
        closes = -(-stamps // (5 * MINUTE)) * 5 * MINUTE if clock >= _LAST_MINUTE else stamps

        if length > DAY:
            shown = _ends_period(dates, clock, length)
            closes = closes + DAY * dated  # A week's last date is part of it.
        elif (shift := self._to_sessions(dates)) is None:
            shown = True if clock >= _LAST_MINUTE else False if dated else None
        elif on_dates := self._on_dates(own, dates, shift, clock, said, closes):
            return on_dates
        else:
            evening = shift > 0 and _is_evening(clock)
            shown = False if evening or dated else None

        if not self._by_close(said, shown, own.height):
            ends = np.minimum(stamps + length, np.append(stamps[1:], stamps[-1] + length))
            return _between(own, stamps, ends), self.given
        starts = closes - length
        if shown and length in _MONTHS:
            months = dates.astype("datetime64[us]").astype("datetime64[M]") - (_MONTHS[length] - 1)
            starts = months.astype("datetime64[us]").astype(np.int64)
        starts[1:] = np.maximum(starts[1:], closes[:-1])
        return _between(own, starts, closes), self.given

    def _by_close(self, said: bool | None, shown: bool | None, bars: int) -> bool:
        if said is not None:
            self.tally[MOVED_TO_OPEN] += bars * said
            return said
        if shown is None:
            self.tally[_DOUBT.format("opens" if self.outside else "closes")] += bars
            return not self.outside
        self.tally[_CLOSES] += bars * shown
        return shown

    def _to_sessions(self, dates: Ints) -> int | None:
        """What moves daily dates onto the days that the market opens. None if it never shuts."""
        shifts = (0, DAY, -DAY)
        if self.given and not self.given.continuous:
            open_days = self.given.schedule(*self.span).date
            shut = [np.mean(~np.isin(dates + shift, open_days)) for shift in shifts]
            return shifts[int(np.argmin(shut))] if min(shut) < shut[0] / 4 else 0
        if self.given:
            return None
        # A day or two of data cannot show that a weekend is missing.
        moves = shifts if dates[-1] - dates[0] >= WEEK else shifts[:1]
        return next((s for s in moves if np.mean(weekday(dates + s) > _FRIDAY) < 0.05), None)

    def _on_dates(
        self,
        own: pl.DataFrame,
        dates: Ints,
        shift: int,
        clock: int,
        said: bool | None,
        closes: Ints,
    ) -> tuple[pl.DataFrame, Sessions | None] | None:
        """Daily bars under their sessions' dates, unless they are to start at their stamps."""
        late = clock >= _AFTERNOON
        if clock == 0 and (shift > 0 or said is False):
            shift = 0  # Some markets do open from Sunday to Thursday.
        # Whole weekdays say less about the close than a time of day does.
        given = None if clock and self.given == stated("24/5") else self.given
        if (shift > 0 and not given) or (said is False and late and shift <= 0):
            return None
        dates = dates + shift
        if (np.diff(dates) <= 0).any():
            return None
        bars = _between(own, dates, dates + DAY)
        if market := given if self.given else daily.recognised(bars, self.span):
            bars = daily.closing(bars, market, self.span)
            if not self.given:
                ended = f"Ended {{}} at the close of {market}, whose holidays the dates keep."
                self.tally[f"{ended} Set `calendar` if that is the wrong market."] += own.height
        elif clock:
            shown = late or shift < 0 or None
            if said is False or (self.outside and not (said or shown)):
                return None
            self._by_close(said, shown, own.height)
            # With no zone, 16:00 may be New York's, which is later than it looks.
            earliest = dates + (SECOND if (self.timezone or self.given) and late else DAY)
            return _between(own, dates, np.maximum(closes, earliest)), None
        if late or shift < 0:
            self.tally[_CLOSES] += own.height * (shift <= 0 and said is None)
        return bars, market


def _ends_period(dates: Ints, clock: int, length: int) -> bool | None:
    """Whether stamps close their weeks or months, or None if vendors use them both ways."""
    if clock >= _LAST_MINUTE and length not in _MONTHS:
        return True
    if length in _MONTHS:
        day = np.median(as_times("", dates).dt.day().to_numpy())
        if day <= 4:
            return False
        # Midnight on the first, east of Greenwich, is late on the last in UTC.
        return True if day >= 26 and (clock == 0 or clock >= _LAST_MINUTE) else None
    if length % WEEK:
        return None if clock else False
    day = commonest(weekday(dates))
    if day == _MONDAY or (day == _SUNDAY and _is_evening(clock)):
        return False
    # A bare Sunday ends pandas' weeks and starts MetaTrader's, and Yahoo's can start on a Friday.
    return True if day == _FRIDAY and clock >= _AFTERNOON else None


def _is_evening(clock: int) -> bool:
    """When currencies and futures open."""
    return clock >= _EVENING and clock % (15 * MINUTE) == 0


def _between(own: pl.DataFrame, starts: Ints, ends: Ints) -> pl.DataFrame:
    return own.with_columns(as_times("time", starts), as_times("end", ends))
