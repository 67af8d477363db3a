"""Finished tasks in the cache, each in a zip file that holds no code."""

import logging
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl

from outsample.core.cache import atomic, cache_folder, cache_limit, trim_cache
from outsample.work.tasks import Bundle, digest, software

TRIM_EVERY = 0.05  # of the limit, in new bytes


class Store:
    def __init__(self) -> None:
        self._folder, self._limit, self._software = cache_folder("fits"), cache_limit(), software()
        self._untrimmed, self._failed = 0, False

    def get(self, key: str) -> Bundle | None:
        """None for an entry that is missing or fails its checksums."""
        try:
            with ZipFile(path := self._path(key)) as entry:
                parts = [(name.split(":", 1), entry.read(name)) for name in entry.namelist()]
                whole = entry.comment == str(len(parts)).encode()
                bundle = {name: _decoded(kind, data) for (kind, name), data in parts}
        except (OSError, BadZipFile, ValueError, EOFError, RuntimeError, zlib.error):
            return None
        with suppress(OSError):
            path.touch()  # What was used last is dropped last.
        return bundle if whole else None

    def put(self, key: str, bundle: Bundle) -> None:
        try:
            with atomic(path := self._path(key)) as partial, ZipFile(partial, "w") as entry:
                entry.comment = str(len(bundle)).encode()
                for name, value in bundle.items():
                    kind, data = _encoded(value)
                    entry.writestr(f"{kind}:{name}", data)
            self._untrimmed += path.stat().st_size
        except OSError as error:
            if not self._failed:
                logging.getLogger("outsample").info("Fits could not be cached: %s", error)
            self._failed = True
        if self._untrimmed > TRIM_EVERY * self._limit:
            self.trim()

    def trim(self) -> None:
        if self._untrimmed:
            trim_cache(self._limit)
        self._untrimmed = 0

    def _path(self, key: str) -> Path:
        return self._folder / f"{digest(self._software, key)}.zip"


def _encoded(value: Any) -> tuple[str, bytes]:
    if isinstance(value, bytes):
        return "bytes", value
    buffer = BytesIO()
    if table := isinstance(value, pl.DataFrame):
        value.write_ipc(buffer)
    else:
        np.save(buffer, value, allow_pickle=False)
    return "table" if table else "array", buffer.getvalue()


def _decoded(kind: str, data: bytes) -> Any:
    if kind == "table":
        return pl.read_ipc(BytesIO(data))
    return np.load(BytesIO(data), allow_pickle=False) if kind == "array" else data
