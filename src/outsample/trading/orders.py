"""What a rule asks of the backtest."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from outsample.core.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Orders:
    """Decisions taken at the end of each bar, one a row."""

    position: Floats
    """The position wanted from this bar's end, from -1 to 1."""
    entry: Flags
    """Whether a new entry is scheduled here, which trades again after a stop or a target."""
    whole: bool = False
    """Whether positions are shares of the whole equity, and not of their symbol's part of it."""

    @classmethod
    def following(cls, positions: ArrayLike) -> Self:
        """Hold these positions, flat where one is missing, and schedule no entries."""
        wanted = np.asarray(positions, dtype=np.float64)
        return cls(np.where(np.isnan(wanted), 0.0, wanted), np.zeros(wanted.shape, dtype=np.bool_))

    def overruled(self, rows: Flags, other: Self) -> Self:
        """These orders, but for `rows`, which take the other's."""
        position = np.where(rows, other.position, self.position)
        return replace(self, position=position, entry=np.where(rows, other.entry, self.entry))

    def waiting(self, shut: Flags, flat: Ints) -> Self:
        """Each order waits for a bar that is not `shut`.

        Nothing is held at the end of the rows `flat`, which include each symbol's first.
        """
        passes = ~np.roll(shut, -1)
        position = self.position.copy()
        position[flat] *= passes[flat]
        passes[flat] = True
        latest = np.maximum.accumulate(np.where(passes, np.arange(len(passes)), 0))
        return replace(self, position=position[latest], entry=self.entry & passes)

    def late(self, firsts: Ints) -> Self:
        """Each order given one bar later. `firsts` are the symbols' first rows."""
        position, entry = np.roll(self.position, 1), np.roll(self.entry, 1)
        position[firsts] = entry[firsts] = 0
        return replace(self, position=position, entry=entry)
