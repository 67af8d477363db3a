"""A process that performs tasks for the one that started it, and never outlives it."""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import IO, Any

import cloudpickle

from outsample.core.cores import allowing, one_blas_thread
from outsample.core.startup import import_lean
from outsample.work.parcel import Layout, Parcel
from outsample.work.tasks import Bundle, Task, warm_up

ONE_THREAD = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Unlike multiprocessing's, this start does not run the user's script again.
START = """
import sys
sys.path[:] = sys.argv[1:]
from outsample.core.startup import collect_garbage_rarely
collect_garbage_rarely()
from outsample.work.worker import serve
serve()
"""


class Worker:
    """Once it has failed in any way, it gives None for every task."""

    def __init__(self) -> None:
        self.turn, self._state = Lock(), Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self.stopped = False

    def start(self, share: Callable[[], tuple[Path, Layout]], like: Task) -> None:
        """Returns when it is ready for such tasks."""
        try:
            with self._state:
                if self._process or self.stopped:
                    return
                self._process = subprocess.Popen(
                    [sys.executable, "-c", START, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | dict.fromkeys(ONE_THREAD, "1"),
                    start_new_session=True,  # Ctrl-C is the parent's to handle.
                )
            self.ask((*share(), like))
        except Exception as error:  # a full disk, or something that cannot be pickled
            if not self.stopped:
                logging.getLogger("outsample").info("Another process could not help: %s", error)
            self.stop()

    def ask(self, message: Any) -> Bundle | None:
        try:
            assert self._process is not None
            _send(message, self._process.stdin)
            answer: Bundle = pickle.load(self._process.stdout)  # type: ignore[arg-type]
        except Exception:
            self.stop()
            return None
        return answer

    def stop(self) -> None:
        with self._state:
            if self._process and not self.stopped:
                _kill_family(self._process.pid)
                self._process.wait()
                for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                    with suppress(OSError):
                        pipe.close()
            self.stopped = True


def serve() -> None:
    """On any error it just ends. The parent then performs the task itself, and meets the error."""
    answers, messages = os.fdopen(os.dup(1), "wb"), SimpleQueue[Any]()
    os.dup2(2, 1)  # What a library prints must not land among the answers.

    path: Path | None = None

    def listen() -> None:
        try:
            while True:
                messages.put(pickle.load(sys.stdin.buffer))
        except EOFError:  # The parent was killed, and cannot tidy up.
            if path:
                path.unlink(missing_ok=True)
        finally:
            _kill_family(os.getpid())

    Thread(target=listen, daemon=True).start()
    try:
        path, layout, like = messages.get()
        if "lightgbm" in like.libraries:
            import_lean("lightgbm")
        bench = Parcel.mapped(path, layout).bench
        warm_up(like)
        with allowing(1, Event()), one_blas_thread():
            _send({}, answers)
            while True:
                _send(messages.get()(bench), answers)
    finally:
        _kill_family(os.getpid())


def _kill_family(pid: int) -> None:
    """An estimator may have started processes of its own."""
    import psutil

    with suppress(psutil.Error):
        for process in [*(own := psutil.Process(pid)).children(recursive=True), own]:
            with suppress(psutil.Error):
                process.kill()


def _send(message: Any, pipe: IO[bytes] | None) -> None:
    assert pipe is not None
    pipe.write(cloudpickle.dumps(message))
    pipe.flush()
