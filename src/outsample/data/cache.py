"""Bars kept as Parquet, so that large files are read once."""

import hashlib
import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from os import stat_result
from pathlib import Path

import polars as pl

from outsample.core.cache import atomic, cache_folder, cache_limit, trim_cache
from outsample.data.columnwise import by_column
from outsample.data.market import Market
from outsample.data.sessions import Sessions

SMALLEST = 200_000  # bytes. Less is read as fast as it is looked up.
SECOND = 10**9


def cached(files: Sequence[Path], options: str, read: Callable[[], Market]) -> Market:
    """What `read` gives for these files and options, from the cache if none has changed."""
    states = [file.stat() for file in files]
    if sum(state.st_size for state in states) < SMALLEST or not all(map(_has_settled, states)):
        return read()
    # One entry for each request, so that a changed file replaces its old bars.
    request = _digest([[str(file.absolute()) for file in files], options])
    path = cache_folder("bars") / f"{request}.parquet"
    version = _digest([list(map(_identity, states)), _reader_version()])
    if market := _load(path, version):
        with suppress(OSError):
            path.touch()  # What was used last is dropped last.
        return market
    market = read()
    try:
        _store(market, path, version)
        trim_cache(cache_limit())
    except OSError as error:
        logging.getLogger("outsample").info("The bars could not be cached: %s", error)
    return market


def _identity(state: stat_result) -> tuple[int, ...]:
    """The change time cannot be set back, so it shows an edit that kept the size and the date."""
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino


def _has_settled(state: stat_result) -> bool:
    """A second edit within one tick of the file system's clock would not show."""
    changed = max(state.st_ctime_ns, state.st_mtime_ns)
    tick = SECOND // 50 if changed % SECOND else 2 * SECOND
    return abs(time.time_ns() - changed) > tick


@cache
def _reader_version() -> str:
    """The reader's own code, so that a mended reader never serves an older one's bars."""
    code = sorted(Path(__file__).parent.rglob("*.py"))
    return _digest([pl.__version__, *(file.read_text(encoding="utf-8") for file in code)])


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _load(path: Path, version: str) -> Market | None:
    try:
        # One open file, so that both reads see the same entry while another process replaces it.
        with path.open("rb") as file:
            about = pl.read_parquet_metadata(file)
            if about.get("version") != version:
                return None
            file.seek(0)
            bars = by_column(pl.scan_parquet(file))
    except (OSError, pl.exceptions.PolarsError):
        return None
    sessions = Sessions.model_validate_json(about["sessions"])
    return Market(bars, sessions, tuple(json.loads(about["notes"])))


def _store(market: Market, path: Path, version: str) -> None:
    about = {
        "version": version,
        "sessions": market.sessions.model_dump_json(),
        "notes": json.dumps(market.notes),
    }
    with atomic(path) as partial:
        market.bars.write_parquet(partial, compression="lz4", metadata=about)
