"""Handing out the tasks that are not yet in the cache."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any

from outsample.core.errors import InputError
from outsample.work.cluster import Cluster
from outsample.work.local import Local
from outsample.work.store import Store
from outsample.work.tasks import Bundle, Crew, Task


class Desk:
    def __init__(self, crew: Crew, store: Store | None) -> None:
        self._crew, self._store = crew, store
        self.reused = self.made = 0

    def do(self, tasks: Sequence[Task], tell: Callable[[int], None]) -> list[Bundle]:
        """The results, in order. `tell` hears how many are done."""
        store, lock = self._store, Lock()
        kept = (store and task.key and store.get(task.key) for task in tasks)
        results = {place: result for place, result in enumerate(kept) if result}
        places = [place for place in range(len(tasks)) if place not in results]
        self.reused, self.made = self.reused + len(results), self.made + len(places)

        def receive(number: int, result: Bundle) -> None:
            # A failure may be the machine's, such as a full GPU, and so is not kept.
            if store and (key := tasks[places[number]].key) and "failure" not in result:
                store.put(key, result)
            with lock:
                results[places[number]] = result
                tell(len(results))

        tell(len(results))
        if places:
            self._crew.perform([tasks[place] for place in places], receive)
        return [results[place] for place in range(len(tasks))]


@dataclass(frozen=True)
class Work:
    """Where tasks run, and whether their results are kept. None of it changes a result."""

    jobs: int | None = None
    cluster: Any = None
    cache: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs >= 1):
            raise InputError(f"jobs is {self.jobs!r}. Give 1 or more, or leave it for every core.")

    @contextmanager
    def at(self, bench: Any) -> Iterator[Desk]:
        store = Store() if self.cache else None
        crew = Local(bench, self.jobs) if self.cluster is None else Cluster(bench, self.cluster)
        with closing(crew):
            yield Desk(crew, store)
        if store:
            store.trim()
