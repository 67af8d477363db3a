"""Candles from any exchange that ccxt knows."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from math import ceil
from pathlib import Path
from time import monotonic
from typing import Any, Literal

import polars as pl
from pydantic import Field

from outsample.core.bars import PRICES, TIME
from outsample.core.durations import Duration, parse_duration
from outsample.core.errors import InputError, import_extra, suggest
from outsample.data.sources.download import Download
from outsample.data.sources.job import Job, Span, TryAgain
from outsample.data.sources.series import CachedSeries

_EARLIEST = datetime(2010, 1, 1, tzinfo=UTC)
_CLOCK_ERROR = timedelta(seconds=5)  # Our clock may be ahead of the exchange's.
_CAUTIOUS_PAGE = 100
_SECONDS_BETWEEN_SAVES = 5
_ROW = {"time": pl.Int64, **dict.fromkeys((*PRICES, "volume"), pl.Float64)}


class Ccxt(Download):
    """An exchange's candles, through ccxt. Needs the `sources` extra."""

    _SYMBOL = r"\w[\w$./:-]*"
    _EXAMPLE = "BTC/USDT"

    kind: Literal["ccxt"] = "ccxt"
    exchange: str = Field(pattern=r"^[a-z0-9]{1,40}$")
    """The exchange's id in ccxt, such as `upbit`."""
    interval: Duration = "1m"
    """The length of a candle, among those that the exchange offers."""

    def _spelt(self, symbol: str) -> str:
        return symbol  # Some coins have small letters.

    @property
    def _length(self) -> timedelta:
        return timedelta(microseconds=parse_duration(self.interval))

    def _fetch(self, job: Job) -> list[Path]:
        files, client = [], _Client(self, job)
        for symbol in self._each_symbol(job, self.exchange):
            job.require_start()
            with self._folder(self.exchange, self.interval, symbol) as folder:
                series = CachedSeries(folder)
                get = partial(self._walk, job, client, series, symbol)
                usual_gap = max(timedelta(days=1), 2 * self._length)
                files.append(series.fill(job, job.span(_EARLIEST), get, usual_gap))
        return files

    def _walk(
        self, job: Job, client: "_Client", series: CachedSeries, symbol: str, missing: list[Span]
    ) -> None:
        """Page forwards through each span, stopping by time and never by an empty or short page."""
        limit = client.page_size(symbol)
        total = sum(ceil((stop - start) / self._length) for start, stop in missing)
        done, saved = 0, monotonic()
        for start, stop in missing:
            cursor = proven = start
            while cursor < stop:
                job.report(done + (cursor - start) // self._length, total)
                page = self._candles(client.page(symbol, cursor, limit), symbol, cursor)
                if page.is_empty():
                    # It is a gap only if a later page has candles, so nothing is recorded yet.
                    cursor += limit * self._length
                    continue
                cursor = page["end"][-1]
                unfinished = page.filter(pl.col("end") > job.began - _CLOCK_ERROR)
                reach = min([cursor, stop, *unfinished["time"]])
                if proven < reach:
                    series.add(page.filter(pl.col("time") < reach), (proven, reach))
                    proven = reach
                if monotonic() - saved >= _SECONDS_BETWEEN_SAVES:
                    series.save()
                    saved = monotonic()
            done += ceil((stop - start) / self._length)
        job.report(total, total)

    def _candles(self, rows: list[list[Any]], symbol: str, since: datetime) -> pl.DataFrame:
        time = (pl.col("time") * 1000).cast(TIME)
        return (
            pl.DataFrame([row[:6] for row in rows], _ROW, orient="row", strict=False)
            .select(
                pl.lit(symbol).alias("symbol"),
                time,
                (time + self._length).alias("end"),
                *PRICES,
                "volume",
            )
            .filter(pl.col("time") >= since)
            .unique("time", keep="last")
            .sort("time")
        )


class _Client:
    """A ccxt exchange, opened at the first request, with its errors turned into ours."""

    def __init__(self, source: Ccxt, job: Job) -> None:
        self._source, self._job = source, job
        self._exchange: Any = None

    def page_size(self, symbol: str) -> int:
        """Where an exchange is asked for a window of time, too large a page would skip candles."""
        exchange = self._exchange = self._exchange or self._open()
        markets = self._ask(exchange.load_markets)
        if symbol not in markets and symbol not in (exchange.markets_by_id or {}):
            raise self._job.refusal(f"there is no such market. {suggest(symbol, markets)}")
        market = exchange.market(symbol)
        features = (exchange.features or {}).get(market["type"]) or {}
        features = features.get(market.get("subType")) or features
        return min((features.get("fetchOHLCV") or {}).get("limit") or _CAUTIOUS_PAGE, 1000)

    def page(self, symbol: str, since: datetime, limit: int) -> list[list[Any]]:
        def request() -> Any:
            first = round(since.timestamp() * 1000)
            rows = self._exchange.fetch_ohlcv(symbol, self._source.interval, first, limit)
            # ccxt reads an error page sent with status 200 as a page with no candles.
            if self._exchange.last_json_response is None:
                raise TryAgain("the answer is not JSON")
            return rows

        return list(self._ask(request))

    def _open(self) -> Any:
        ccxt, source = import_extra("ccxt", "sources"), self._source
        if source.exchange not in ccxt.exchanges:
            known = ["binance", "bitmex", "fred", "yahoo", *ccxt.exchanges]
            raise InputError(
                f"'{source.exchange}' is not a source or an exchange that ccxt knows. "
                + suggest(source.exchange, known)
            )
        exchange = getattr(ccxt, source.exchange)(
            {"timeout": ceil(source.timeout * 1000), "requests_trust_env": True}
        )
        exchange.enableLastJsonResponse = True
        if not exchange.has.get("fetchOHLCV"):
            raise self._job.refusal("this exchange serves no candles. Choose another.")
        if source.interval not in (offered := exchange.timeframes or [source.interval]):
            choices = ", ".join(each for each in offered if each[-1] in "smhdw")
            raise self._job.refusal(f"there is no interval {source.interval}. Choose {choices}.")
        if source.url:
            exchange.urls["api"] = _mirrored(exchange.urls["api"], source.url.rstrip("/"))
        return exchange

    def _ask(self, request: Callable[[], Any]) -> Any:
        return self._job.ask(partial(self._attempt, request))

    def _attempt(self, request: Callable[[], Any]) -> Any:
        ccxt = import_extra("ccxt", "sources")
        try:
            return request()
        except ccxt.BaseError as error:
            # ccxt's classes blur passing and lasting faults, so any status decides.
            cause = error.__cause__ or error.__context__
            if (response := getattr(cause, "response", None)) is not None:
                self._job.check_status(response.status_code, response.headers)
            if isinstance(error, ccxt.OperationFailed):
                raise TryAgain(f"no usable answer: {type(error).__name__}") from None
            raise self._job.refusal(
                f"the exchange refused ({str(error)[:200]}). Check the symbol and the dates."
            ) from None
        except (TypeError, KeyError, IndexError, AttributeError):  # From ccxt's parsers.
            raise TryAgain("the answer is not in the exchange's layout") from None


def _mirrored(addresses: Any, mirror: str) -> Any:
    if isinstance(addresses, dict):
        return {name: _mirrored(each, mirror) for name, each in addresses.items()}
    return re.sub(r"^\w+://[^/]+", lambda _: mirror, str(addresses))
