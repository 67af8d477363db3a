"""Paths, and a folder's files in memory, which can be cached and sent between machines."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

Files = dict[str, bytes]
"""By relative path."""


def expanded(path: str | Path) -> Path:
    """With `~` for the home folder. `Path.expanduser` raises for a name such as `~old.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def files_of(save: Callable[[Path], None]) -> Files:
    with TemporaryDirectory(prefix="outsample-") as name:
        save(folder := Path(name))
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def write_files(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
