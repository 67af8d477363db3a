"""Writing a run folder, so that an unfinished run never looks finished."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from outsample.core.errors import InputError
from outsample.core.files import Files, write_files
from outsample.data import write_csv
from outsample.study.chain import Chain
from outsample.study.manifest import hashes
from outsample.study.stated import stated_forecasts


def refuse_used(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir()) or out.samefile(".")):
        raise InputError(f"{out} is in use, and a run never overwrites. Choose a new folder.")


@contextmanager
def staging(out: Path | None) -> Iterator[Path]:
    """A hidden folder beside the run's place, removed unless `publish` has moved it."""
    folder = (out.absolute().parent if out else Path("runs")) / f".unfinished-{uuid4().hex}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_results(folder: Path, chain: Chain, tables: dict[str, pl.DataFrame]) -> None:
    paths = [stated_forecasts(path) for path in chain.paths]
    if len(paths) > 1:
        paths = [forecasts.with_columns(path=path) for path, forecasts in enumerate(paths, 1)]
    pl.concat(paths, how="diagonal").write_parquet(folder / "forecasts.parquet")
    chain.outcome.equity.write_parquet(folder / "equity.parquet")
    write_csv(chain.outcome.trades, folder / "trades.csv")
    (folder / "tables").mkdir()
    for name, table in (tables | {"trades": chain.outcome.trades}).items():
        table.write_parquet(folder / "tables" / f"{name}.parquet", compression="lz4")


def write_models(folder: Path, models: dict[str, Files]) -> None:
    (folder / "models").mkdir()
    for name, files in models.items():
        write_files(files, folder / "models" / name)


def publish(folder: Path, summary: dict[str, Any], out: Path | None) -> Path:
    """Write the summary, the mark of a finished run, and move the folder to its place at once."""
    summary = summary | {"files": hashes(folder)}
    text = json.dumps(summary, indent=2, allow_nan=False, ensure_ascii=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8")
    if out is not None:
        refuse_used(out)
        if out.is_dir():
            out.rmdir()
        return folder.rename(out)
    safe_name = re.sub(r"[^\w-]+", "-", summary["name"]).strip("-")[:60] or "study"
    stem = f"{safe_name}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    for copy in count(1):
        place = folder.with_name(stem if copy == 1 else f"{stem}-{copy}")
        try:
            return folder.rename(place)
        except OSError:
            if not place.exists():  # otherwise another run of this second took the name
                raise
    raise AssertionError
