"""Paths and frames become raw tables. A CSV file's cells stay text."""

import glob
from pathlib import Path
from typing import Any

import polars as pl

from outsample.core.errors import InputError, suggest
from outsample.data.origin import Origin
from outsample.data.writing import unguard

SUFFIXES = (".csv", ".csv.gz", ".parquet")


def find_files(path: Path) -> list[Path]:
    """The files that a file, folder or glob stands for."""
    if path.is_file():
        return [path]
    if path.is_dir():
        files = _data_files(path)
        if not files:
            raise InputError(f"{path}: the folder has no {', '.join(SUFFIXES)} files. Name a file.")
        return files
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 (absolute patterns)
    if files := sorted(match for match in matches if match.is_file()):
        return files
    beside = [file.name for file in _data_files(path.parent)]
    remedy = suggest(path.name, beside) if beside else "Check the path."
    raise InputError(f"{path}: no such file. {remedy}")


def _data_files(folder: Path) -> list[Path]:
    visible = folder.glob("[!.]*")
    return sorted(file for file in visible if file.name.lower().endswith(SUFFIXES))


def stem(file: Path) -> str:
    """The file's name without `.csv.gz` or the like."""
    return Path(file.stem).stem if file.suffix.lower() == ".gz" else file.stem


def file_table(file: Path, origin: Origin) -> pl.DataFrame:
    try:
        if file.suffix.lower() == ".parquet":
            return pl.read_parquet(file, glob=False)
        return unguard(pl.read_csv(file, infer_schema=False, glob=False))
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise origin.refusal(
            f"cannot be read ({cause}). Give a whole Parquet file, or comma-separated UTF-8 text "
            "with one header row."
        ) from error


def frame_table(frame: Any, origin: Origin) -> pl.DataFrame:
    """A Polars or pandas frame as a Polars one, with a pandas index as its first columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "set_index"):
        raise origin.refusal(f"got {type(frame).__name__}. Give a Polars or pandas frame.")
    row_numbers = frame.index.name is None and frame.index.dtype.kind in "iu"
    repeated = all(name in frame for name in frame.index.names)
    try:
        return pl.DataFrame(frame.reset_index(drop=row_numbers or repeated))
    except (TypeError, ValueError) as error:
        raise origin.refusal(
            f"cannot be read ({error}). Give each column one name and one type."
        ) from error
