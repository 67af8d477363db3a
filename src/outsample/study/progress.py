"""Telling the caller how far a run is, and timing its stages."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import TypeVar

Listener = Callable[[str, int, int], None]
"""Is told a stage's name, its finished parts and all its parts."""

Item = TypeVar("Item")


class Progress:
    def __init__(self, listener: Listener | None = None) -> None:
        self.tell = listener or (lambda *_: None)
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        yield from self.each(name, [None])

    def each(self, name: str, items: Sequence[Item]) -> Iterable[Item]:
        began = perf_counter()
        for done, item in enumerate(items):
            self.tell(name, done, len(items))
            yield item
        self.tell(name, len(items), len(items))
        self.seconds[name] += perf_counter() - began
