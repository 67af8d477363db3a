"""Keeping what tasks share, so that it is made once."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from outsample.core.identity import identity

MEMO_BYTES = 250_000_000

Value = TypeVar("Value")


class Memo:
    """Keeps what was last used, as far as values of about `size` bytes fit in `MEMO_BYTES`."""

    def __init__(self, size: int, least: int = 1) -> None:
        self._room = max(least, MEMO_BYTES // max(size, 1))
        self._kept: dict[str, tuple[Lock, list[Any], object]] = {}
        self._lock = Lock()

    def get(self, what: object, make: Callable[[], Value]) -> Value:
        """A thread that asks for what another is making waits for it."""
        key = identity(what)
        with self._lock:
            making, made, _ = self._kept[key] = self._kept.pop(key, (Lock(), [], what))
            if len(self._kept) > self._room:
                del self._kept[next(iter(self._kept))]
        with making:
            if not made:
                made.append(make())
        value: Value = made[0]
        return value
