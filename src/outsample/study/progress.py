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
        with self.counting(name, len(items)) as tell:
            for done, item in enumerate(items):
                tell(done)
                yield item
            tell(len(items))

    @contextmanager
    def counting(self, name: str, total: int) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with the parts that are done."""
        began = perf_counter()
        yield lambda done: self.tell(name, done, total)
        self.seconds[name] += perf_counter() - began
