"""The ledger: the daily returns of every study run, so that trials count themselves."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from outsample.core.errors import InputError
from outsample.core.files import expanded
from outsample.study.trial import Trial

FORMAT = 1
PATIENCE = 60  # seconds to wait for another run's write

# The stored arrays, as little-endian bytes.
ARRAYS = {"marks": "<i8", "days": "<i4", "net": "<f8", "timing": "<f8"}
CREATE = """
CREATE TABLE IF NOT EXISTS trials (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, created TEXT NOT NULL, leaked INTEGER NOT NULL,
    first_day INTEGER NOT NULL, last_day INTEGER NOT NULL,
    marks BLOB NOT NULL, days BLOB NOT NULL, net BLOB NOT NULL, timing BLOB NOT NULL
)"""


def ledger_path() -> Path:
    path = expanded(os.environ.get("OUTSAMPLE_LEDGER") or "runs/ledger.sqlite")
    return path / "ledger.sqlite" if path.is_dir() else path


def record(trial: Trial, path: Path) -> None:
    """Add a trial, unless it is there already. A kill leaves it whole or absent."""
    created = datetime.now(UTC).isoformat(timespec="seconds")
    span = int(trial.days[0]), int(trial.days[-1])
    arrays = [getattr(trial, name).astype(dtype).tobytes() for name, dtype in ARRAYS.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with _opened(path) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        ledger.execute(CREATE)
        ledger.execute(f"PRAGMA user_version = {FORMAT}")
        ledger.execute(
            "INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (trial.id, trial.name, created, trial.leaked, *span, *arrays),
        )
        ledger.execute("COMMIT")


def search_of(trials: Sequence[Trial], path: Path) -> list[Trial]:
    """These trials, then every other in the ledger that shares a market and test dates with one."""
    known = {trial.id for trial in trials}
    first, last = min(int(t.days[0]) for t in trials), max(int(t.days[-1]) for t in trials)
    rivals = [
        other
        for other in _overlapping(first, last, path)
        if other.id not in known and any(trial.rivals(other) for trial in trials)
    ]
    return [*trials, *rivals]


def _overlapping(first: int, last: int, path: Path) -> Iterator[Trial]:
    if not path.exists():
        return
    with _opened(path) as ledger:
        if not _format(ledger):  # another run has made the file, and not yet its table
            return
        for identity, name, leaked, *blobs in ledger.execute(
            "SELECT id, name, leaked, marks, days, net, timing FROM trials "
            "WHERE first_day <= ? AND last_day >= ? ORDER BY id",
            (last, first),
        ):
            marks, days, net, timing = map(np.frombuffer, blobs, ARRAYS.values())
            if not len(days) == len(net) == len(timing) > 0:
                raise ValueError(f"the trial '{name}' is damaged")
            yield Trial(identity, name, bool(leaked), marks, days, net, timing)


def _format(ledger: sqlite3.Connection) -> int:
    return int(ledger.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)) as ledger:
            if _format(ledger) > FORMAT:
                raise InputError(f"{path} was made by a newer Outsample. Upgrade to use it.")
            yield ledger
    except InputError:
        raise
    except (sqlite3.Error, ValueError, TypeError) as error:  # The last two are of damaged arrays.
        raise InputError(
            f"The ledger {path} cannot be used: {error}. No verdict is given without it. "
            "Restore it, or set OUTSAMPLE_LEDGER to another file, which forgets earlier trials."
        ) from error
