"""A folder of dump files, with an index of the file that holds each day."""

import json
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from pathlib import Path

from outsample.core.cache import atomic
from outsample.data.moments import instant
from outsample.data.sources.job import Job, Span, Unreachable, uncovered

ONE_DAY = timedelta(days=1)
_LATEST_UPLOAD = timedelta(days=7)  # A day that is absent for less time may only be late.


class Dumps:
    """`index` maps a day to its file's name, or to None if it was never published."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index: dict[date, str | None] = {}
        try:
            days = json.loads((folder / "index.json").read_bytes())["days"]
            present = {None, *(file.name for file in folder.iterdir())}
            self.index = {date.fromisoformat(d): n for d, n in days.items() if n in present}
        except (FileNotFoundError, ValueError, KeyError):
            pass  # Without a sound index, everything is downloaded again.

    def record(self, days: Iterable[date], name: str | None) -> None:
        """Call this only once the file is in place, so that a kill cannot leave a false entry."""
        self.index.update(dict.fromkeys(days, name))
        entries = {str(day): held for day, held in sorted(self.index.items())}
        with atomic(self.folder / "index.json") as partial:
            partial.write_text(json.dumps({"days": entries}, indent=0))

    def fill(self, job: Job, published: Span, get: Callable[[list[date]], None]) -> list[Path]:
        """The files of the job's days, once `get` has been given each day that is missing.

        `get` receives the days still missing, and records at least the first if it exists.
        """
        job.require_start()
        start, stop = job.span(published[0])
        days = _days(start, min(stop, published[1], instant(job.began.date())))
        missing = [day for day in days if day not in self.index]
        try:
            for done, day in enumerate(missing):
                job.report(done, len(missing))
                if day not in self.index:
                    get([later for later in missing[done:] if later not in self.index])
        except Unreachable as fault:
            self._settle(job, missing[:done])
            wanted = instant(days[0]), instant(days[-1] + ONE_DAY)
            held = [(instant(each), instant(each + ONE_DAY)) for each in self.index]
            job.make_do(uncovered(wanted, held), wanted, fault)
            days = [each for each in days if each in self.index]
        else:
            self._settle(job, missing)
            if missing:
                job.report(len(missing), len(missing))
        names = dict.fromkeys(name for each in days if (name := self.index.get(each)))
        if not names:
            raise job.nothing_found()
        if absent := [str(each) for each in days if not self.index.get(each)]:
            listed = ", ".join(absent) if len(absent) < 6 else f"from {absent[0]} to {absent[-1]}"
            job.note(f"Nothing is published for {len(absent):,} of {len(days):,} days: {listed}.")
        return [self.folder / name for name in names]

    def _settle(self, job: Job, asked: list[date]) -> None:
        """Only a later day with data shows that an absent one is a gap, and not a fault."""
        last = max((day for day, name in self.index.items() if name), default=date.min)
        before = min(last, job.began.date() - _LATEST_UPLOAD)
        if gaps := [day for day in asked if day not in self.index and day < before]:
            self.record(gaps, None)


def _days(start: datetime, stop: datetime) -> list[date]:
    count = -((instant(start.date()) - stop) // ONE_DAY) if start < stop else 0
    return [start.date() + number * ONE_DAY for number in range(count)]
