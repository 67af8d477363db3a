"""This machine's cores. The caller's thread always works, and others help where that pays."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from threading import Event, Lock, Thread
from time import perf_counter
from typing import Any
from uuid import uuid4

from outsample.core.cores import Demand, allowing, one_blas_thread, usable_cores
from outsample.work.memory import free_memory
from outsample.work.parcel import Layout, Parcel
from outsample.work.tasks import Receiver, Task, warm_up
from outsample.work.worker import Worker

PATIENCE = 0.75  # seconds of work before any process is started
PROCESS_BYTES = 600_000_000  # that its libraries take
SPARED = 0.25  # of the free memory


class Local:
    def __init__(self, bench: Any, jobs: int | None) -> None:
        self._bench, self._jobs = bench, min(jobs or usable_cores(), 4 * usable_cores())
        self._workers = [Worker() for _ in range(self._jobs - 1)]
        self._patience, self._sharing = PATIENCE, Lock()
        self._file = Path(gettempdir(), f"outsample-{uuid4().hex}.shared")
        self._layout: Layout | None = None

    def perform(self, tasks: Sequence[Task], receive: Receiver) -> None:
        demands = [task.demand() for task in tasks]
        threaded = all(demand.side_by_side for demand in demands)
        lanes = min(len(tasks), *(self._lanes(demand, threaded) for demand in {*demands}))
        # LightGBM has one count of threads for all fits, so it must be the same in every lane.
        shift = _Shift(tasks, receive, self._jobs // lanes if threaded else 1)
        here = partial(shift.work_here, self._bench)
        if threaded:
            warm_up(tasks[0])
            helpers = [Thread(target=here) for _ in range(lanes - 1)]
        else:
            if any(demand.slow for demand in demands):
                self._patience = 0
            elif self._patience > 0:
                warm_up(tasks[0])  # Imports say nothing of how long the work is.
            alive = [worker for worker in self._workers if not worker.stopped][: lanes - 1]
            helpers = [Thread(target=self._feed, args=(w, shift), daemon=True) for w in alive]
        with one_blas_thread():
            began = perf_counter()
            try:
                for helper in helpers:
                    helper.start()
                shift.finish(self._bench)
            finally:
                shift.over.set()
                for helper in helpers if threaded else ():
                    helper.join()
        self._patience -= perf_counter() - began

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        with self._sharing, suppress(OSError):
            self._file.unlink()
        self._bench = None

    def _lanes(self, demand: Demand, threaded: bool) -> int:
        if demand.alone or self._jobs == 1:
            return 1
        room = (1 - SPARED) * free_memory() // (1 + demand.memory + PROCESS_BYTES * (not threaded))
        return max(1, min(self._jobs // demand.threads, int(room)))

    def _feed(self, worker: Worker, shift: "_Shift") -> None:
        if shift.over.wait(max(self._patience, 0)) or not shift.waiting:
            return
        with worker.turn:
            worker.start(self._share, shift.first)
            while not worker.stopped and (taken := next(shift.take(), None)):
                place, task = taken
                shift.hand_in(place, worker.ask(task))

    def _share(self) -> tuple[Path, Layout]:
        with self._sharing:
            if self._layout is None:
                if all(worker.stopped for worker in self._workers):
                    raise RuntimeError("The work is over.")
                self._file.touch(mode=0o600)
                self._layout = Parcel.of(self._bench).write(self._file)
            return self._file, self._layout


class _Shift:
    """One list of tasks, from which every lane takes the next."""

    def __init__(self, tasks: Sequence[Task], receive: Receiver, threads: int) -> None:
        self._tasks, self._receive, self._threads = tasks, receive, threads
        self._succeeded = [Future[bool]() for _ in tasks]
        self.first, self.waiting, self.over = tasks[0], deque(enumerate(tasks)), Event()

    def take(self) -> Iterator[tuple[int, Task]]:
        with suppress(IndexError):
            while not self.over.is_set():
                yield self.waiting.popleft()

    def hand_in(self, place: int, result: Any) -> None:
        """With no result, the task is left to the caller's thread."""
        try:
            if result is not None:
                self._receive(place, result)
        finally:
            self._succeeded[place].set_result(result is not None)

    def work_here(self, bench: Any) -> None:
        with allowing(self._threads, self.over):
            for place, task in self.take():
                result = None
                with suppress(Exception, KeyboardInterrupt):
                    result = task(bench)
                self.hand_in(place, result)
                if result is None:
                    return

    def finish(self, bench: Any) -> None:
        """Work, and then do again what failed elsewhere, so that any error is raised here."""
        with allowing(self._threads, self.over):
            for place, task in self.take():
                self.hand_in(place, task(bench))
            for place, succeeded in enumerate(self._succeeded):
                if not succeeded.result():
                    self._receive(place, self._tasks[place](bench))
