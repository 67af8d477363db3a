"""Row numbers at a bit a row, so that many folds of a long table can be kept."""

from collections.abc import Iterable, Iterator

import numpy as np

from outsample.core.arrays import Ints
from outsample.splits.spans import Fold


class Packed:
    """A set of rows. They come back in order."""

    def __init__(self, rows: Ints) -> None:
        flags = np.zeros(int(rows.max(initial=0)) + 1, np.bool_)
        flags[rows] = True
        self.bits = np.packbits(flags).tobytes()

    @property
    def rows(self) -> Ints:
        flags = np.unpackbits(np.frombuffer(self.bits, np.uint8))
        return np.flatnonzero(flags.view(np.bool_)).astype(np.int32)


class PackedFolds:
    """Folds that are unpacked one at a time, as they are asked for."""

    def __init__(self, folds: Iterable[Fold]) -> None:
        self._folds = [(Packed(train), Packed(test)) for train, test in folds]

    def __len__(self) -> int:
        return len(self._folds)

    def __getitem__(self, index: int) -> Fold:
        train, test = self._folds[index]
        return Fold(train.rows, test.rows)

    def __iter__(self) -> Iterator[Fold]:
        return map(self.__getitem__, range(len(self)))
