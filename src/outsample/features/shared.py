"""Features that are the same for every symbol."""

from dataclasses import dataclass

import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.clock import Clock


@dataclass(frozen=True)
class Shared:
    """Float32 `values` with a row for each moment of the clock, and NaN where there is none."""

    names: tuple[str, ...]
    values: Floats
    clock: Clock
    ready: Ints
    """For each symbol, the place on the clock at which its own warm-up ends."""

    def at(self, places: Ints | slice) -> pl.DataFrame:
        return pl.DataFrame(
            pl.Series(name, column[places], nan_to_null=True)
            for name, column in zip(self.names, self.values.T, strict=True)
        )
