"""The user's cache folder: writing to it safely, and keeping it within its limit."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

from outsample.core.errors import InputError
from outsample.core.files import expanded

REMADE = ("fits", "bars")  # The parts that may be dropped. A download may never be had again.
USUAL_LIMIT = 10  # gigabytes
ABANDONED = 86_400  # seconds after which a hidden file can only be a killed run's


def cache_folder(name: str) -> Path:
    """One part of the cache, which `OUTSAMPLE_CACHE` moves. It may not exist yet."""
    moved = os.environ.get("OUTSAMPLE_CACHE")
    return (expanded(moved) if moved else user_cache_path("outsample")) / name


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def cache_limit() -> float:
    """In bytes."""
    text = os.environ.get("OUTSAMPLE_CACHE_LIMIT") or USUAL_LIMIT
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise InputError(f"OUTSAMPLE_CACHE_LIMIT is '{text}'. Give a number of gigabytes, such as 2.5.")


def trim_cache(limit: float) -> None:
    """Drop the fits and bars that were used longest ago, until the rest fit in `limit` bytes."""
    entries = [entry for part in REMADE for entry in cached_files(part)]
    for path, state in sorted(entries, key=lambda entry: -entry[1].st_mtime):
        if path.name.startswith("."):
            unwanted = state.st_mtime < time.time() - ABANDONED
        else:
            unwanted = (limit := limit - state.st_size) < 0
        if unwanted:
            with suppress(OSError):
                path.unlink()


def cached_files(part: str) -> Iterator[tuple[Path, os.stat_result]]:
    for folder, _, names in os.walk(cache_folder(part)):
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):  # Another run may drop it meanwhile.
                yield path, path.stat()
