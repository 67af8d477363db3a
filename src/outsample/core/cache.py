"""The user's cache folder, and writing to it safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """One part of the cache, which `OUTSAMPLE_CACHE` moves. It may not exist yet."""
    moved = os.environ.get("OUTSAMPLE_CACHE")
    return (Path(moved).expanduser() if moved else user_cache_path("outsample")) / name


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
