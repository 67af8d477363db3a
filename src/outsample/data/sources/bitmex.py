"""BitMEX's daily dumps of trades."""

from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Literal

from outsample.core.cache import atomic
from outsample.core.errors import InputError
from outsample.data.archives import blocks
from outsample.data.origin import Origin
from outsample.data.sources.download import Download
from outsample.data.sources.dumps import Dumps
from outsample.data.sources.job import Job, TryAgain
from outsample.data.sources.web import receive

_BUCKET = "https://s3-eu-west-1.amazonaws.com/public.bitmex.com"
# From the first dump to the end of the day on which the exchange closed.
_PUBLISHED = datetime(2014, 11, 22, tzinfo=UTC), datetime(2026, 9, 24, tzinfo=UTC)


class _NoTrades(Exception):
    pass


class Bitmex(Download):
    """Every trade on BitMEX, in one file a day for all symbols."""

    _SYMBOL = r"[A-Z0-9._]+"
    _EXAMPLE = "XBTUSD"

    kind: Literal["bitmex"] = "bitmex"

    def _fetch(self, job: Job) -> list[Path]:
        job.label = "bitmex"
        with self._folder("trades") as folder:
            dumps = Dumps(folder)

            def get(days: list[date]) -> None:
                file = folder / f"{days[0]:%Y%m%d}.csv.gz"
                if job.ask(partial(self._save, job, file)):
                    dumps.record(days[:1], file.name)

            return dumps.fill(job, _PUBLISHED, get)

    def _save(self, job: Job, file: Path) -> bool:
        url = f"{self._address(_BUCKET)}/data/trade/{file.name}"
        try:
            with atomic(file) as draft:
                with draft.open("wb") as into:
                    if not receive(job, url, self.timeout, into):
                        raise _NoTrades
                _check(draft, file.name)
        except _NoTrades:
            return False
        return True


def _check(dump: Path, name: str) -> None:
    """No checksum is published, so the whole file is unpacked to test gzip's own."""
    head = b""
    try:
        for block in blocks(dump, Origin(name)):
            head += block[: 4096 - len(head)]
    except InputError:
        raise TryAgain(f"{name} arrived damaged") from None
    if not head.startswith(b"timestamp,"):
        raise TryAgain(f"what arrived as {name} is not a dump of trades")
    if b"\n" not in head.strip():
        raise _NoTrades
