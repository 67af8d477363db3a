"""Binance's monthly and daily dumps of candles and trades."""

from datetime import UTC, date, datetime
from functools import partial
from hashlib import file_digest
from io import BytesIO
from pathlib import Path
from typing import Literal

from outsample.core.cache import atomic
from outsample.data.sources.binance_files import candles, trade_days
from outsample.data.sources.download import Download
from outsample.data.sources.dumps import Dumps
from outsample.data.sources.job import Job, TryAgain
from outsample.data.sources.web import LARGEST_TEXT, receive

_HOST = "https://data.binance.vision"
_PUBLISHED = datetime(2017, 7, 1, tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_WORTH_A_MONTH = 15  # With fewer days missing, their own files are less to download.

Interval = Literal["1s", "1m", "3m", "5m", "15m", "30m", "1h", "2h", "4h", "6h", "8h", "12h", "1d"]


class Binance(Download):
    """Binance's public dumps, each checked against its checksum."""

    _EXAMPLE = "BTCUSDT"

    kind: Literal["binance"] = "binance"
    market: Literal["spot", "um", "cm"] = "spot"
    """Spot, or futures margined in dollars (`um`) or in the coin (`cm`)."""
    dataset: Literal["klines", "trades", "aggTrades"] = "klines"
    """Candles, every trade, or trades merged by taker order and price."""
    interval: Interval = "1m"
    """The length of a candle."""

    @property
    def _content(self) -> str:
        return self.interval if self.dataset == "klines" else self.dataset

    def _fetch(self, job: Job) -> list[Path]:
        files = []
        for symbol in self._each_symbol(job, "binance"):
            with self._folder(self.market, self._content, symbol) as folder:
                dumps = Dumps(folder)
                files += dumps.fill(job, _PUBLISHED, partial(self._get, job, dumps, symbol, set()))
        return files

    def _get(self, job: Job, dumps: Dumps, symbol: str, tried: set[str], days: list[date]) -> None:
        """Take the first of `days` from its month's file if that pays, or else from its own."""
        day, month = days[0], f"{days[0]:%Y-%m}"
        lacking = sum(f"{each:%Y-%m}" == month for each in days[:31])
        if lacking >= _WORTH_A_MONTH and month < f"{job.began:%Y-%m}" and month not in tried:
            tried.add(month)
            if self._file_name(symbol, month) not in dumps.index.values():
                self._save(job, dumps, symbol, "monthly", month)
        if day not in dumps.index:
            self._save(job, dumps, symbol, "daily", str(day))

    def _file_name(self, symbol: str, period: str) -> str:
        suffix = "parquet" if self.dataset == "klines" else "zip"
        return f"{symbol}-{self._content}-{period}.{suffix}"

    def _save(self, job: Job, dumps: Dumps, symbol: str, rhythm: str, period: str) -> None:
        market = "spot" if self.market == "spot" else f"futures/{self.market}"
        shelf = f"{symbol}/{self.interval}" if self.dataset == "klines" else symbol
        name = f"{symbol}-{self._content}-{period}.zip"
        url = f"{self._address(_HOST)}/data/{market}/{rhythm}/{self.dataset}/{shelf}/{name}"
        file, draft = dumps.folder / self._file_name(symbol, period), dumps.folder / ".zip.partial"
        try:
            if not job.ask(partial(self._receive, job, url, draft)):
                return
            if self.dataset == "klines":
                rows = candles(draft, name, symbol, self.interval, inverse=self.market == "cm")
                days = set(rows["time"].dt.date().unique())
            else:
                days = trade_days(draft, name, aggregated=self.dataset == "aggTrades")
            if not (days := {day for day in days if str(day).startswith(period)}):
                return
            with atomic(file) as kept:
                if self.dataset == "klines":
                    rows.write_parquet(kept)
                else:
                    draft.replace(kept)
            dumps.record(days, file.name)
        finally:
            draft.unlink(missing_ok=True)

    def _receive(self, job: Job, url: str, draft: Path) -> bool:
        name, checksum = url.rpartition("/")[2], BytesIO()
        with draft.open("w+b") as into:
            if not receive(job, url, self.timeout, into):
                return False
            if not receive(job, f"{url}.CHECKSUM", self.timeout, checksum, LARGEST_TEXT):
                raise TryAgain(f"{name} has no checksum")
            into.seek(0)
            if file_digest(into, "sha256").hexdigest().encode() != checksum.getvalue()[:64].lower():
                raise TryAgain(f"{name} does not match its checksum")
        return True
