"""Hashes of the files that `predict` loads, so that a damaged one never reaches a library."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from outsample.core.errors import InputError


def hashes(folder: Path) -> dict[str, str]:
    """The SHA-256 of the study and of everything under `models`, by relative path."""
    return _hashes(folder, "study.yaml") | _hashes(folder, "models")


def refuse_altered(folder: Path, part: str, stored: Mapping[str, str]) -> None:
    """Check one file of a run, or all that were written below one folder."""
    own = [name for name in stored if f"{name}/".startswith(f"{part}/")]
    found = _hashes(folder, part)
    for name in own or [part]:
        if name not in found or found[name] != stored.get(name):
            state = "has been changed or damaged" if name in found else "is missing"
            raise InputError(f"{folder / name} {state}. Restore it, or run the study again.")


def _hashes(folder: Path, part: str) -> dict[str, str]:
    paths = sorted(filter(Path.is_file, [folder / part, *(folder / part).glob("**/*")]))
    return {path.relative_to(folder).as_posix(): _hash(path) for path in paths}


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
