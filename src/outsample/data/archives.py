"""A file's bytes, unpacked if it is gzip or zip."""

import zlib
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeVar, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from isal import igzip, isal_zlib

from outsample.data.limits import refuse_bomb
from outsample.data.origin import Origin

FIRST_BLOCK = 1 << 20  # Small, because some readers want only the head.
BLOCK = 8 << 20

_AHEAD = 3
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
DAMAGE: tuple[Any, ...] = (EOFError, BadZipFile, BadGzipFile, isal_zlib.error, zlib.error)
DAMAGE += (NotImplementedError, UnicodeDecodeError)  # From a zip's spoilt headers.

Item = TypeVar("Item")


def blocks(file: Path, origin: Origin) -> Iterator[bytes]:
    """The unpacked bytes in order."""
    try:
        with file.open("rb") as raw, _unpacked(raw, origin) as stream:
            yield (first := stream.read(FIRST_BLOCK))
            size = len(first)
            for block in ahead(iter(lambda: stream.read(BLOCK), b"")):
                size += len(block)
                refuse_bomb(size, raw.tell(), "unpack it yourself", origin)
                yield block
    except DAMAGE as error:
        raise origin.refusal(
            f"is cut off or damaged ({error}). Download or copy it again."
        ) from error
    except OSError as error:
        raise origin.refusal(f"cannot be read ({error.strerror}). Check the file.") from error


def ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, but a thread makes the next few while this one is used."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


def _unpacked(raw: IO[bytes], origin: Origin) -> AbstractContextManager[IO[bytes]]:
    # The content decides, because browsers unpack downloads and leave them their names.
    magic = raw.read(len(_ZIP))
    raw.seek(0)
    if magic.startswith(_GZIP):
        return cast(IO[bytes], igzip.open(raw))  # type: ignore[no-untyped-call]
    if magic == _ZIP:
        archive = ZipFile(raw)
        return archive.open(_member(archive, origin))
    return nullcontext(raw)


def _member(archive: ZipFile, origin: Origin) -> ZipInfo:
    """The one file in a zip, apart from the hidden ones that macOS adds."""
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise origin.refusal(f"holds {len(members):,} files. Unpack it, and give the folder.")
    member = members[0]
    # Python unpacks the other methods with no bound on memory.
    if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise origin.refusal("has a password or a rare kind of compression. Unpack it yourself.")
    return member
