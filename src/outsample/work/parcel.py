"""The bench on its way to another process, with its arrays set apart so that none is copied."""

import mmap
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import cloudpickle
import polars as pl

ALIGNMENT = 64

Layout = tuple[bytes, list[tuple[int, int]]]
"""A parcel's header, and where in a file each buffer starts and stops."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Polars would copy a frame into the header. Arrow hands over its buffers."""
        if isinstance(value, pl.DataFrame) and value.width:
            table = value.clone().to_arrow(compat_level=pl.CompatLevel.newest())
            return partial(pl.from_arrow, rechunk=False), (table,)
        return super().reducer_override(value)


@dataclass(frozen=True)
class Parcel:
    header: bytes
    buffers: Sequence[Any]

    @classmethod
    def of(cls, bench: Any) -> Self:
        header, buffers = BytesIO(), list[pickle.PickleBuffer]()
        _Pickler(header, 5, buffer_callback=buffers.append).dump(bench)
        return cls(header.getvalue(), buffers)

    @classmethod
    def mapped(cls, path: Path, layout: Layout) -> Self:
        """Every process that maps the file shares its pages."""
        with path.open("rb") as file:
            whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        return cls(layout[0], [whole[start:stop] for start, stop in layout[1]])

    def write(self, path: Path) -> Layout:
        places = []
        with path.open("wb") as file:
            for buffer in self.buffers:
                file.write(bytes(ALIGNMENT - file.tell() % ALIGNMENT))
                places.append((start := file.tell(), start + file.write(buffer.raw())))
            file.write(b"\0")  # An empty file cannot be mapped.
        return self.header, places

    @cached_property
    def bench(self) -> Any:
        return pickle.loads(self.header, buffers=self.buffers)
