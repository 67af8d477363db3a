"""Whether intraday times mark the open or the close, judged by where sessions begin and end."""

import numpy as np

from outsample.core.arrays import Ints
from outsample.core.bars import DAY
from outsample.core.durations import HOUR, MINUTE
from outsample.data.sessions.schedule import Schedule

MOVED_TO_OPEN = "Moved {} from a stamp at the close to the open."
_HALF_HOUR = 30 * MINUTE
_MOST_BREAKS = 0.4  # With an opening auction's bar, only the lunch breaks show the pattern.


def mark_the_close(stamps: Ints, length: int, schedule: Schedule | None) -> bool:
    """`stamps` are one symbol's, in order, and `schedule` is the stated one, if any."""
    return (
        (schedule is not None and _fit_only_as_closes(stamps, schedule))
        or _start_a_bar_late(stamps, length)
        or any(_keep_chinese_hours((stamps + ahead) % DAY) for ahead in (0, 8 * HOUR))
    )


def _fit_only_as_closes(stamps: Ints, schedule: Schedule) -> bool:
    as_opens = np.count_nonzero(~schedule.overlaps(stamps, stamps + 1))
    as_closes = np.count_nonzero(~schedule.overlaps(stamps - 1, stamps))
    return bool(as_closes < as_opens / 10)


def _start_a_bar_late(stamps: Ints, length: int) -> bool:
    """Sessions run 09:35 to 16:00, not 09:30 to 15:55."""
    if length >= _HALF_HOUR:
        return False
    breaks = np.flatnonzero(np.diff(stamps) >= HOUR)
    last, first = stamps[breaks], stamps[breaks + 1]
    late = first[(last % _HALF_HOUR == 0) & ((first - length) % _HALF_HOUR == 0)]
    recurs = 0 < len(np.unique(late % DAY)) <= len(late) / 2
    return recurs and len(late) >= _MOST_BREAKS * len(breaks)


def _keep_chinese_hours(clock: Ints) -> bool:
    """Stamps at 11:30 and 15:00 and none in lunch, which tells even for hourly bars."""
    lunch, resumes, close = 11 * HOUR + _HALF_HOUR, 13 * HOUR, 15 * HOUR
    if ((clock > lunch) & (clock <= resumes) | (clock > close) & (clock < 21 * HOUR)).any():
        return False
    return bool((clock == lunch).any() and (clock == close).any())
