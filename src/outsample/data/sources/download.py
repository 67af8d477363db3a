"""What every source shares: its symbols, its dates and its place in the cache."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import ClassVar, Self
from urllib.parse import quote

from pydantic import Field, model_validator

from outsample.core.cache import cache_folder
from outsample.core.errors import InputError
from outsample.core.step import Step
from outsample.data.moments import Moment, instant, stop
from outsample.data.sources.job import Job, Progress

LAYOUT = "v1"  # Other releases open this folder, so a new layout needs a new name.


class Download(Step):
    """A source of market data on the network."""

    _SYMBOL: ClassVar[str] = r"[A-Z0-9][A-Z0-9_]*"
    _EXAMPLE: ClassVar[str]

    kind: str
    symbol: str | tuple[str, ...] | None = None
    """One symbol or a list, as the source spells them."""
    start: Moment | None = None
    """The first date or time to download, in UTC."""
    end: Moment | None = None
    """The last date, included, or the time to stop at. The present if not set."""
    url: str | None = Field(None, pattern=r"^https?://[^\s/?#]+(/[^\s?#]*)?$")
    """A mirror, in place of the service's own address."""
    timeout: float = Field(30, gt=0, le=3600)
    """The seconds to wait for a silent server."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self._stop and instant(self.start) >= self._stop:
            raise ValueError(f"`start` ({self.start}) is not before `end` ({self.end}).")
        return self

    @property
    def symbols(self) -> tuple[str, ...]:
        """The symbols, once each and as the downloaded rows spell them."""
        given = (self.symbol,) if isinstance(self.symbol, str) else self.symbol or ()
        return tuple(dict.fromkeys(map(self._spelt, given)))

    def fetch(self, progress: Progress | None = None) -> list[Path]:
        """Download what the cache lacks, and return the files that hold the dates.

        They may hold other dates too. `progress` is called with a label, the steps done and the
        steps in all. Notes go to the `outsample` logger, at INFO.
        """
        for symbol in self.symbols:  # They become parts of paths and addresses.
            if len(symbol) > 60 or not re.fullmatch(self._SYMBOL, symbol):
                raise InputError(
                    f"{self.kind}: {symbol[:60]!r} is not a symbol. Write it like {self._EXAMPLE}."
                )
        job = Job(instant(self.start) if self.start else None, self._stop, progress)
        try:
            return self._fetch(job)
        except OSError as error:
            raise InputError(
                f"{job.label}: the download cannot be stored ({error}). Make room, or set "
                "OUTSAMPLE_CACHE to a folder that you can write to."
            ) from error

    @abstractmethod
    def _fetch(self, job: Job) -> list[Path]: ...

    def _spelt(self, symbol: str) -> str:
        return symbol.upper()

    @property
    def _stop(self) -> datetime | None:
        if self.end is None or self.end.year == datetime.max.year:
            return None
        return stop(self.end)

    def _each_symbol(self, job: Job, service: str) -> Iterator[str]:
        if not self.symbols:
            raise InputError(f"{service}: no symbol is given. Set `symbol`, like {self._EXAMPLE}.")
        for symbol in self.symbols:
            job.label = f"{service} {symbol}"
            yield symbol

    def _address(self, usual: str) -> str:
        return (self.url or usual).rstrip("/")

    @contextmanager
    def _folder(self, *names: str) -> Iterator[Path]:
        """A folder in the cache, which no other process writes to until the block ends."""
        from filelock import FileLock

        # A mirror may be a test network, so its data stays apart from the service's.
        mirror = f"@{sha256(self._address('').encode()).hexdigest()[:12]}" if self.url else ""
        parts = (quote(name, safe="") for name in names)
        folder = cache_folder("downloads").joinpath(LAYOUT, self.kind + mirror, *parts)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            for left_by_a_kill in folder.glob(".*.partial"):
                left_by_a_kill.unlink()
            yield folder
