"""What a task is, and what determines its result besides its own arguments."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Protocol

from outsample.core.cores import Demand
from outsample.core.identity import identity

LIBRARIES = (
    *("arch", "exchange-calendars", "lightgbm", "numba", "numpy", "polars"),
    *("scikit-learn", "scipy", "shap", "ta-lib", "torch"),
)

Bundle = dict[str, Any]
"""Arrays, Polars frames and bytes, by name."""
Receiver = Callable[[int, Bundle], None]
"""Is given a task's place and its result, from any thread."""


class Task(Protocol):
    """Its result depends only on itself and on the bench, which holds what all tasks share."""

    @property
    def key(self) -> str | None:
        """Tasks with one key give one result. None where that cannot be promised."""

    @property
    def libraries(self) -> tuple[str, ...]:
        """Its slow imports."""

    def demand(self) -> Demand: ...

    def __call__(self, bench: Any) -> Bundle: ...


class Crew(Protocol):
    def perform(self, tasks: Sequence[Task], receive: Receiver) -> None:
        """Start the tasks in order, and return when all are done."""

    def close(self) -> None: ...


def warm_up(task: Task) -> None:
    for name in task.libraries:
        import_module(name)


def digest(*parts: object) -> str:
    """Of bytes as they are, and of anything else by its identity."""
    each = (p if isinstance(p, bytes | memoryview) else identity(p).encode() for p in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in each)).hexdigest()[:40]


@cache
def software() -> dict[str, str]:
    """Our own code's hash, and the version of each library that a result can depend on."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    found = {"outsample": digest(*(file.read_text(encoding="utf-8") for file in files))[:12]}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name).partition("+")[0]
    return found
