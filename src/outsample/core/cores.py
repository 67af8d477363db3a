"""Sharing a machine's cores between fits."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from threading import Event
from typing import Any, NamedTuple

_allowance: ContextVar[tuple[int, Event] | None] = ContextVar("allowance", default=None)


class Demand(NamedTuple):
    """What one fit asks of a machine."""

    memory: int
    """Roughly its peak, in bytes."""
    side_by_side: bool = False
    """Whether it spends its time outside Python, so that threads serve as well as processes."""
    threads: int = 1
    """The threads that it takes, whatever it is allowed."""
    alone: bool = False
    """Whether it needs the machine's one GPU."""
    slow: bool = False
    """Whether it is sure to take longer than starting a process does."""


def usable_cores() -> int:
    """Those that this process may use, within a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def allowing(threads: int, stop: Event) -> Iterator[None]:
    """For the fits of this thread."""
    token = _allowance.set((threads, stop))
    try:
        yield
    finally:
        _allowance.reset(token)


def allowed_threads() -> int | None:
    """None where a fit has the machine to itself."""
    return allowance[0] if (allowance := _allowance.get()) else None


def stop_if_asked() -> None:
    """Ctrl-C reaches only the main thread, so a long fit in another calls this now and then."""
    if (allowance := _allowance.get()) and allowance[1].is_set():
        raise KeyboardInterrupt


def one_blas_thread() -> AbstractContextManager[Any]:
    """Sums that are split over several threads round differently."""
    limit: AbstractContextManager[Any] = _blas().limit(limits=1)
    return limit


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    import_module("scipy.linalg")  # It brings a BLAS of its own.
    return ThreadpoolController().select(user_api="blas")
