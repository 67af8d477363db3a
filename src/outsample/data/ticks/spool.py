"""Trades wait here, on disk if they are many, until every file's place in time is known."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from numpy.typing import NDArray

from outsample.data.origin import Origin

TRADE = np.dtype([("time", "i8"), ("price", "f8"), ("size", "f8"), ("id", "i8")])
Trades = NDArray[np.void]


@dataclass(frozen=True)
class Piece:
    """Where some trades lie in the spool, and the earliest and latest of their times."""

    offset: int
    count: int
    first: int
    last: int


@dataclass
class Run:
    """One symbol's trades in one file, in the file's order."""

    origin: Origin
    pieces: list[Piece] = field(default_factory=list)
    rises: int = 0
    """How many more times the clock went forward than back."""
    ids_agree: bool = True
    """Whether ids rise and fall with the clock, so that they can order its ties."""
    previous: Trades | None = None

    @property
    def span(self) -> tuple[int, int]:
        return min(p.first for p in self.pieces), max(p.last for p in self.pieces)

    def follow(self, trades: Trades) -> None:
        """Take note of the order that these trades, the next in the file, come in."""
        before = trades[:1] if self.previous is None else self.previous
        steps = np.sign(np.diff(trades["time"], prepend=before["time"]))
        self.rises += int(steps.sum())
        if self.ids_agree:
            id_steps = np.sign(np.diff(trades["id"], prepend=before["id"]))
            self.ids_agree = bool(((steps == id_steps) | (steps == 0)).all())
        self.previous = trades[-1:].copy()


class Spool:
    """Every file's trades, by symbol. The first `memory` bytes stay where they are."""

    def __init__(self, store: IO[bytes], memory: int) -> None:
        self._store, self._memory, self._size = store, memory, 0
        self._held: dict[int, Trades] = {}
        self.runs: defaultdict[str, list[Run]] = defaultdict(list)

    def run(self, symbol: str, origin: Origin) -> Run:
        """The symbol's run in the file that is being read."""
        runs = self.runs[symbol]
        if not runs or runs[-1].origin is not origin:
            runs.append(Run(origin))
        return runs[-1]

    def add(self, run: Run, trades: Trades) -> None:
        if len(trades):
            times = trades["time"]
            offset, self._size = self._size, self._size + trades.nbytes
            run.pieces.append(Piece(offset, len(trades), int(times.min()), int(times.max())))
            if offset < self._memory:
                self._held[offset] = trades
            else:
                self._store.seek(offset - self._memory)
                self._store.write(trades.view(np.uint8).data)

    def load(self, piece: Piece) -> Trades:
        if piece.offset < self._memory:
            return self._held[piece.offset]
        self._store.seek(piece.offset - self._memory)
        return np.frombuffer(self._store.read(piece.count * TRADE.itemsize), TRADE)
