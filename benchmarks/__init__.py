"""Outsample timed beside its peers.

Each public module is one benchmark. Its `run(quick)` checks that both sides agree, and then gives
a list of `Timing`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from timeit import repeat


@dataclass(frozen=True)
class Timing:
    """Seconds for one job, by Outsample and by a peer."""

    name: str
    peer: str
    ours_s: float
    peer_s: float
    also: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Other measures, each as ours and the peer's."""

    @property
    def ratio(self) -> float:
        """How many times faster Outsample is."""
        return self.peer_s / self.ours_s


def best_time(job: Callable[[], object], runs: int = 5) -> float:
    """The fastest of several runs, which is the one least disturbed by other work."""
    return min(repeat(job, number=1, repeat=runs))
