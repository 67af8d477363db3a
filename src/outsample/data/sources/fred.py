"""Economic series from FRED."""

from datetime import UTC, datetime, timedelta
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Literal

import polars as pl

from outsample.data.moments import instant
from outsample.data.sources.download import Download
from outsample.data.sources.job import Job, Span, TryAgain
from outsample.data.sources.series import CachedSeries
from outsample.data.sources.web import LARGEST_TEXT, receive

_HOST = "https://fred.stlouisfed.org"
_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)


class Fred(Download):
    """FRED series, as revised today. `symbol` is the series id."""

    _EXAMPLE = "DGS10"

    kind: Literal["fred"] = "fred"

    def _fetch(self, job: Job) -> list[Path]:
        files = []
        for name in self._each_symbol(job, "fred"):
            with self._folder(name) as folder:
                series = CachedSeries(folder, "date")
                get = partial(self._renew, job, series, name)
                files.append(series.fill(job, job.span(_EARLIEST), get, timedelta(days=366)))
        return files

    def _renew(self, job: Job, series: CachedSeries, name: str, _: list[Span]) -> None:
        """A series is small and its past gets revised, so it is always taken whole."""
        job.report(0, 1)
        rows = job.ask(partial(self._observations, job, series, name))
        series.replace(rows.drop_nulls(), (_EARLIEST, _reach(rows)))
        job.report(1, 1)

    def _observations(self, job: Job, series: CachedSeries, name: str) -> pl.DataFrame:
        url = f"{self._address(_HOST)}/graph/fredgraph.csv?id={name}&cosd={_EARLIEST.date()}"
        body = BytesIO()
        if not receive(job, url, self.timeout, body, LARGEST_TEXT):
            raise job.refusal(f"there is no such series. Write its id, like {self._EXAMPLE}.")
        try:
            cells = pl.read_csv(body.getvalue(), infer_schema=False, null_values=".")
            cells = cells.rename({"observation_date": "DATE"}, strict=False).drop_nulls("DATE")
            rows = cells.select(
                pl.col("DATE").str.to_date("%Y-%m-%d").alias("date"), pl.col(name).cast(pl.Float64)
            )
        except pl.exceptions.PolarsError:
            raise TryAgain("the answer is not this series, so check its id") from None
        if rows.drop_nulls().is_empty():
            raise TryAgain("the answer has no values")
        if series.covered and _reach(rows) < series.covered[-1][1]:
            raise TryAgain("the answer ends sooner than an earlier one did")
        return rows.sort("date")


def _reach(rows: pl.DataFrame) -> datetime:
    """Holidays count, since their empty rows show that they have been published."""
    return instant(rows.select(pl.col("date").max()).item()) + timedelta(days=1)
