"""The same tasks on Dask distributed. Workers need no shared disk, and write no cache."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from threading import Event, Lock
from typing import Any

import cloudpickle

from outsample.core.cores import allowing, one_blas_thread
from outsample.core.errors import InputError, import_extra
from outsample.work.parcel import Parcel
from outsample.work.tasks import Bundle, Receiver, Task, software

CONNECTING, HIRING = 10, 60  # seconds to wait for the scheduler, and for a worker
MOST_SENDINGS = 3

_one_at_a_time = Lock()  # PyTorch's seed and thread count belong to the whole process.


class Cluster:
    def __init__(self, bench: Any, cluster: Any) -> None:
        """`cluster` is a scheduler's address, or a client, which is left open."""
        self._dask, self._bench = import_extra("distributed", "cluster"), bench
        self._owned = not isinstance(cluster, self._dask.Client)
        self._client = self._connect(cluster) if self._owned else cluster
        self._parcel: Any = None

    def perform(self, tasks: Sequence[Task], receive: Receiver) -> None:
        """Dask itself runs a lost worker's tasks again. The data is sent again if all lost it."""
        left = dict(enumerate(tasks))
        for _ in range(MOST_SENDINGS):
            try:
                self._attempt(left, receive)
            except self._dask.KilledWorker as error:
                raise InputError(
                    "cluster: a fit ended every worker that tried it, probably for lack of memory. "
                    "Give each worker more, and run the same command again."
                ) from error
            except (CancelledError, OSError) as error:
                self._parcel, cause = None, str(error) or type(error).__name__
            if not left:
                return
        raise InputError(
            f"cluster: the scheduler or every worker failed ({cause}). Start them, and run the "
            "same command again: what was finished is kept."
        )

    def close(self) -> None:
        self._parcel = self._bench = None
        if self._owned:
            self._client.close()

    def _connect(self, address: Any) -> Any:
        try:
            return self._dask.Client(address, timeout=CONNECTING, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"cluster: no Dask scheduler answers at {address}: {error}. Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from error

    def _attempt(self, left: dict[int, Task], receive: Receiver) -> None:
        client = self._client
        if client.status != "running":
            raise CancelledError
        self._parcel = self._parcel or self._send()
        places = {
            client.submit(
                _perform, self._parcel, cloudpickle.dumps(task), software(), pure=False, priority=-n
            ): n
            for n, task in left.items()
        }
        try:
            for future in self._dask.as_completed(list(places), loop=client.loop):
                receive(places[future], future.result())
                del left[places.pop(future)]
                future.release()
        finally:
            for future in places:
                future.release()

    def _send(self) -> Any:
        try:
            self._client.wait_for_workers(1, timeout=HIRING)
        except TimeoutError:
            raise InputError(
                f"cluster: no worker joined in {HIRING} s. Start one with `dask worker ADDRESS`."
            ) from None
        return self._client.scatter([Parcel.of(self._bench)], broadcast=True, hash=False)[0]


def _perform(parcel: Parcel, pickled: bytes, expected: dict[str, str]) -> Bundle:
    own = software()
    for name in expected:
        if own.get(name, expected[name]) != expected[name]:
            raise InputError(
                f"cluster: a worker has {name} {own[name]}, and this machine {expected[name]}, so "
                "their results could differ. Install the same on every machine."
            )
    task = cloudpickle.loads(pickled)
    turn = nullcontext() if task.demand().side_by_side else _one_at_a_time
    with turn, allowing(1, Event()), one_blas_thread():
        result: Bundle = task(parcel.bench)
    return result
