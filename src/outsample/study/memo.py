"""Keeping what tasks share, so that it is made once."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

MEMO_BYTES = 250_000_000

Value = TypeVar("Value")


class Memo:
    """Keeps what was last used, as far as values of about `size` bytes fit in `MEMO_BYTES`."""

    def __init__(self, size: int, least: int = 1) -> None:
        self._room = max(least, MEMO_BYTES // max(size, 1))
        self._kept: dict[str, tuple[Lock, list[Any]]] = {}
        self._lock = Lock()

    def get(self, identity: object, make: Callable[[], Value]) -> Value:
        """A thread that asks for what another is making waits for it."""
        key = repr(identity)  # Steps that hold a dict have no hash.
        with self._lock:
            making, made = self._kept[key] = self._kept.pop(key, (Lock(), []))
            if len(self._kept) > self._room:
                del self._kept[next(iter(self._kept))]
        with making:
            if not made:
                made.append(make())
        value: Value = made[0]
        return value
