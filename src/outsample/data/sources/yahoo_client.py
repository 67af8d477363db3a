"""One request through yfinance, which by itself hides failures and remembers them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

import polars as pl

from outsample.core.bars import PRICES, TIME
from outsample.core.durations import parse_duration
from outsample.core.errors import import_extra
from outsample.data.sources.job import Job, Span, TryAgain

_QUOTE_DELAY = timedelta(minutes=30)  # Many exchanges' quotes reach Yahoo this late.
_NAMES = {name.title(): name for name in (*PRICES, "volume")} | {"Adj Close": "adj_close"}


def history(
    job: Job, symbol: str, interval: str, span: Span, mirror: str | None, timeout: float
) -> pl.DataFrame:
    """The finished bars of `span`, unadjusted and with `adj_close` if they are daily."""
    daily = interval == "1d"
    # A session may open on the day before its date, in UTC.
    start = span[0] - timedelta(days=1 if daily else 0)
    frame = _request(
        job, symbol, mirror, start=start, end=span[1], interval=interval, timeout=timeout
    )
    if frame is None or frame.empty:
        rows = pl.DataFrame(schema={"time": TIME, **dict.fromkeys(_NAMES.values(), pl.Float64)})
    else:
        rows = pl.DataFrame(
            {ours: frame[theirs].to_numpy(float) for theirs, ours in _NAMES.items()},
            nan_to_null=True,
        ).with_columns(time=pl.Series(frame.index))
    zone = getattr(rows.schema["time"], "time_zone", "UTC")
    rows = rows.drop_nulls("close").with_columns(symbol=pl.lit(symbol))
    settled = pl.lit(job.began - _QUOTE_DELAY)
    if daily:
        rows = rows.with_columns(pl.col("time").dt.date())
        rows = rows.filter(pl.col("time") < settled.dt.convert_time_zone(zone).dt.date())
        return rows.select("symbol", "time", *_NAMES.values())
    time = pl.col("time").dt.convert_time_zone("UTC").cast(TIME)
    end = time + timedelta(microseconds=parse_duration(interval))
    rows = rows.select("symbol", time, end.alias("end"), *PRICES, "volume")
    return rows.filter(pl.col("end") <= settled)


def _request(job: Job, symbol: str, mirror: str | None, **options: Any) -> Any:
    """A pandas frame, or None if Yahoo has no bars for the dates."""
    yfinance = import_extra("yfinance", "sources")
    session = _session(mirror)
    session.last_chart = None
    try:
        with _borrowed(yfinance):
            ticker = yfinance.Ticker(symbol, session=session)
            return ticker.history(auto_adjust=False, actions=False, **options)
    except Exception as error:  # yfinance lets through whatever its transport and parsers raise.
        answer = session.last_chart
        if answer is not None and answer.status_code == 404:
            raise job.refusal("Yahoo has no such symbol, or it is delisted. Check it.") from None
        # Dates before a listing get status 400.
        if answer is not None and answer.status_code != 400:
            job.check_status(answer.status_code, answer.headers)
        if isinstance(error, yfinance.exceptions.YFPricesMissingError):
            return None
        raise TryAgain(f"no usable answer: {type(error).__name__}") from None


@contextmanager
def _borrowed(yfinance: Any) -> Iterator[None]:
    """Make yfinance raise its errors and ask afresh, then leave it as its other users had it."""
    shared, debug = yfinance.data.YfData, yfinance.config.debug
    session, hiding = shared()._session, debug.hide_exceptions
    debug.hide_exceptions = False
    shared().cache_get.cache_clear()
    try:
        yield
    finally:
        debug.hide_exceptions = hiding
        shared(session=session).cache_get.cache_clear()


@cache
def _session(mirror: str | None) -> Any:
    """yfinance's usual transport, which also keeps the last chart's status and headers."""
    session = import_extra("curl_cffi.requests", "sources").Session(impersonate="chrome")
    send = session.request

    def request(method: str, url: str, **options: Any) -> Any:
        if mirror:
            url = re.sub(r"^https://[^/]+", lambda _: mirror.rstrip("/"), url)
        response = send(method, url, **options)
        if "/finance/chart/" in url:
            session.last_chart = response
        return response

    session.request = request
    return session
