"""One series in one Parquet file, which also says what time it covers."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from outsample.core.bars import TIME
from outsample.core.cache import atomic
from outsample.data.sources.job import Job, Span, Unreachable, shown, uncovered

_KEY = "outsample.covered"


class CachedSeries:
    """Rows and their spans share a file, so that neither is ever saved without the other."""

    def __init__(self, folder: Path, key: str = "time") -> None:
        self.path = folder / f"{folder.name}.parquet"
        self.key = key
        self.times = pl.col(key).cast(TIME)
        self._pages: list[pl.DataFrame] = []
        self._unsaved = False
        self.covered: list[Span] = []
        try:
            spans = json.loads(pl.read_parquet_metadata(self.path)[_KEY])
            self._pages = [pl.read_parquet(self.path, glob=False)]
        except (FileNotFoundError, KeyError, pl.exceptions.PolarsError):
            return  # A damaged file is downloaded again.
        self.covered = [(datetime.fromisoformat(a), datetime.fromisoformat(b)) for a, b in spans]

    @property
    def rows(self) -> pl.DataFrame:
        """All rows in order. Of two with one time, the later to arrive is kept."""
        if len(self._pages) > 1:
            self._pages = [pl.concat(self._pages).unique(self.key, keep="last").sort(self.key)]
        return self._pages[0] if self._pages else pl.DataFrame(schema={self.key: TIME})

    def add(self, rows: pl.DataFrame, span: Span) -> None:
        """`rows` are sorted, and are all that there is in `span`."""
        self._pages.append(rows)
        self._unsaved = True
        spans = [*self.covered, span]
        whole = min(first for first, _ in spans), max(last for _, last in spans)
        self.covered = uncovered(whole, uncovered(whole, spans))

    def replace(self, rows: pl.DataFrame, span: Span) -> None:
        if [span] != self.covered or not rows.equals(self.rows):
            self._pages, self.covered = [], []
            self.add(rows, span)

    def save(self) -> None:
        if self._unsaved and not self.rows.is_empty():
            spans = [[first.isoformat(), last.isoformat()] for first, last in self.covered]
            with atomic(self.path) as partial:
                self.rows.write_parquet(partial, metadata={_KEY: json.dumps(spans)})
            self._unsaved = False

    def fill(
        self, job: Job, wanted: Span, get: Callable[[list[Span]], None], usual_gap: timedelta
    ) -> Path:
        """The file, once `get` has been given the spans of `wanted` that it lacks."""
        try:
            if missing := uncovered(wanted, self.covered):
                get(missing)
        except Unreachable as fault:
            job.make_do(uncovered(wanted, self.covered), wanted, fault)
        finally:
            self.save()
        times = self.rows.select(self.times).filter(self.times.is_between(*wanted, closed="left"))
        if times.is_empty():
            raise job.nothing_found()
        first, last = times.item(0, 0), times.item(-1, 0)
        if job.start and first - wanted[0] > usual_gap:
            job.note(f"There is no data before {shown(first)}.")
        if wanted[1] - last > usual_gap:
            job.note(f"There is no data after {shown(last)}.")
        return self.path
