"""What reading gives."""

from dataclasses import dataclass

import polars as pl

from outsample.data.sessions import Sessions


@dataclass(frozen=True)
class Market:
    """Bars that traded, their sessions, and sentences on what was repaired or assumed."""

    bars: pl.DataFrame
    sessions: Sessions
    notes: tuple[str, ...] = ()
