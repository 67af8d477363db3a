"""Where a bar lies in the day, the week and the year."""

from typing import Literal

import polars as pl
from pydantic import Field

from outsample.core.bars import as_times, each_symbol
from outsample.data.sessions import CalendarOption, Zone, stated
from outsample.features.base import BaseFeature
from outsample.features.upcoming import upcoming

Part = Literal["minute", "hour", "weekday", "day", "week", "month", "quarter"]


class Calendar(BaseFeature):
    """Parts of the time at which a bar starts, and of those at which the next are due."""

    kind: Literal["calendar"] = "calendar"
    parts: tuple[Part, ...] = Field(("weekday", "month"), min_length=1)
    """Monday is weekday 1, `day` is of the month and `week` is ISO's."""
    ahead: int = Field(0, ge=0, le=1000)
    """Also give `<part>_ahead_<k>` for each of this many coming bars."""
    timezone: Zone | None = None
    """The zone whose clock is read: by default the calendar's, or UTC. Dates have none."""
    calendar: CalendarOption | None = None
    """The market's sessions, as in `data.calendar`. Without them no holiday or night is known."""

    @property
    def fewest_columns(self) -> int:
        return len(set(self.parts)) * (1 + self.ahead)

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        # One bar cannot show whether its time is a date, so a new symbol goes by the others.
        return pl.concat(
            self._of_symbol(own, own if own.height > 1 else bars) for own in each_symbol(bars)
        )

    def _of_symbol(self, bars: pl.DataFrame, like: pl.DataFrame) -> pl.DataFrame:
        sessions = stated(self.calendar) if self.calendar else None
        zone = self.timezone or (sessions.timezone if sessions else "UTC")
        return pl.DataFrame(
            getattr(as_times(f"{part}_ahead_{steps}" if steps else part, due).dt, part)()
            for steps, due in enumerate(upcoming(bars, like, self.ahead, sessions, zone))
            for part in dict.fromkeys(self.parts)
        )
