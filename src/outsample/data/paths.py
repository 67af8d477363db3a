"""Which files a path stands for."""

import glob
import re
from pathlib import Path

from outsample.core.errors import InputError, suggest

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXTS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_TEXTS, *(f"{text}.gz" for text in _TEXTS), ".zip", ".parquet", ".feather", ".arrow")
_SUFFIXES += WORKBOOKS


def find_files(path: Path) -> list[Path]:
    """The files that a file, folder or glob stands for."""
    if path.is_file():
        return [path]
    if path.is_dir():
        files = _data_files(path)
        if not files:
            raise InputError(
                f"{path}: the folder has no CSV, JSON, Excel, Parquet or Feather files. "
                "Name a file."
            )
        return files
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 (absolute patterns)
    if files := sorted(match for match in matches if match.is_file()):
        return files
    beside = [file.name for file in _data_files(path.parent)]
    remedy = suggest(path.name, beside) if beside else "Check the path."
    raise InputError(f"{path}: no such file. {remedy}")


def _data_files(folder: Path) -> list[Path]:
    visible = folder.glob("[!.~]*")  # Excel's lock files start with a tilde.
    named = (file for file in visible if file.name.lower().endswith(_SUFFIXES))
    return sorted(file for file in named if not re.match(r"(?i)readme|licen[cs]e", file.name))


def stem(file: Path) -> str:
    """The file's name without `.csv.gz` or the like."""
    inner = Path(file.stem)
    packed = file.suffix.lower() in (".gz", ".zip") and inner.suffix.lower() in _TEXTS
    return inner.stem if packed else file.stem
