"""Yahoo's bars, kept on one basis of adjustment."""

import shutil
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from outsample.data.moments import instant
from outsample.data.sources.download import Download
from outsample.data.sources.job import Job, Span, Unreachable, shown
from outsample.data.sources.series import CachedSeries
from outsample.data.sources.yahoo_client import history

_EARLIEST = datetime(1927, 1, 1, tzinfo=UTC)
_DAYS_KEPT = {"1m": 30, "2m": 60, "5m": 60, "15m": 60, "30m": 60, "1h": 730}
_LONGEST_CLOSURE = timedelta(days=12)
_OVERLAP = 5  # Bars that are fetched again, to see whether the past has changed.
_JITTER = 1e-5  # Yahoo's adjusted closes differ a little from one answer to the next.


class Yahoo(Download):
    """Yahoo's bars, through yfinance. Needs the `sources` extra."""

    _SYMBOL = r"[A-Z0-9^][A-Z0-9.=&_-]*"
    _EXAMPLE = "AAPL, ^GSPC or GC=F"

    kind: Literal["yahoo"] = "yahoo"
    interval: Literal["1m", "2m", "5m", "15m", "30m", "1h", "1d"] = "1d"
    """The length of a bar. Yahoo keeps 30 days of `1m`, 730 of `1h` and 60 of those between."""

    def _fetch(self, job: Job) -> list[Path]:
        files = []
        for symbol in self._each_symbol(job, "yahoo"):
            with self._folder(self.interval, symbol) as folder:
                series = CachedSeries(folder)
                wanted = job.span(_EARLIEST if job.start else self._horizon(job))
                get = partial(self._extend, job, series, symbol, wanted)
                files.append(series.fill(job, wanted, get, _LONGEST_CLOSURE))
        return files

    def _horizon(self, job: Job) -> datetime:
        """The earliest time that Yahoo still serves."""
        if days := _DAYS_KEPT.get(self.interval):
            return job.began.replace(minute=0, second=0, microsecond=0) - timedelta(days, hours=-2)
        return _EARLIEST

    def _extend(
        self, job: Job, series: CachedSeries, symbol: str, wanted: Span, _: list[Span]
    ) -> None:
        """The cache holds one unbroken span, so that every addition overlaps it."""
        if not series.covered:
            self._renew(job, series, symbol, wanted)
            return
        (first, last), horizon = series.covered[0], self._horizon(job)
        times = series.rows.select(series.times).to_series()
        sides = []
        if wanted[0] < first:
            sides.append((wanted[0], times.head(_OVERLAP)[-1]))
        if wanted[1] > last:
            sides.append((max(times.tail(_OVERLAP)[0], horizon), wanted[1]))
        for span in sides:
            rows = self._bars(job, symbol, span)
            if rows.is_empty():
                raise Unreachable("the answer has no bars")
            if not _agree(series.rows, rows):
                job.note("The cached prices do not match today's, so all are downloaded again.")
                start = min(wanted[0], max(first, horizon))
                self._renew(job, series, symbol, (start, max(wanted[1], last)))
                return
            if span[0] < first or _reach(rows) > last:
                series.add(rows, (span[0], _reach(rows)))

    def _renew(self, job: Job, series: CachedSeries, symbol: str, span: Span) -> None:
        rows = self._bars(job, symbol, span)
        if rows.is_empty() and not series.covered:
            return
        if rows.is_empty():
            raise Unreachable("the answer has no bars")
        if lost := series.rows.join(rows, on="time", how="anti").height if series.covered else 0:
            served = series.rows.filter(series.times >= span[0]).height
            if rows.filter(series.times < series.covered[0][1]).height < served - _OVERLAP:
                raise Unreachable("the new history is shorter than the cached one")
            # Yahoo no longer serves these, so they are set aside and not destroyed.
            name = f"until-{job.began:%Y%m%dT%H%M%S}.parquet"
            old = shutil.copyfile(series.path, series.path.with_name(name))
            job.note(f"Yahoo no longer has {lost:,} of the cached bars. They remain in {old}.")
        series.replace(rows, (span[0], _reach(rows)))

    def _bars(self, job: Job, symbol: str, span: Span) -> pl.DataFrame:
        """The finished bars of `span` and a little beyond, which shows that none is to come."""
        if span[0] < (horizon := self._horizon(job)):
            raise job.refusal(
                f"Yahoo keeps {self.interval} bars for {_DAYS_KEPT[self.interval]} days. Set "
                f"`start` after {shown(horizon)}, or choose a longer `interval`."
            )
        start, stop = span[0], min(span[1] + _LONGEST_CLOSURE, job.began)
        window = timedelta(days=7) if self.interval == "1m" else stop - start
        count, pages = -((start - stop) // window), []
        for number in range(count):
            job.report(number, count)
            part = start + number * window, min(start + (number + 1) * window, stop)
            ask = partial(history, job, symbol, self.interval, part, self.url, self.timeout)
            pages.append(job.ask(ask))
        job.report(count, count)
        rows = pl.concat(pages).unique("time", keep="last").sort("time")
        # A bar that straddles an edge of the request may hold only part of its trades.
        return (
            rows.filter(pl.col("time") >= start, pl.col("end") <= stop) if "end" in rows else rows
        )


def _reach(rows: pl.DataFrame) -> datetime:
    return rows["end"][-1] if "end" in rows else instant(rows["time"][-1]) + timedelta(days=1)


def _agree(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    """Whether the two share bars, and price them alike."""
    shared = old.join(new, on="time")
    alike = (
        pl.col(name).is_close(pl.col(f"{name}_right"), rel_tol=_JITTER).all()
        for name in ("close", "adj_close")
        if name in old
    )
    return not shared.is_empty() and all(shared.select(alike).row(0))
