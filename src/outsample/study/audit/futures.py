"""Other futures for the same past."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from outsample.core.bars import BASKET_WEIGHT, PRICES


def other_futures(
    bars: pl.DataFrame, cut: datetime, until: datetime | None = None
) -> Iterator[tuple[str, pl.DataFrame]]:
    """The bars cut off at `cut`, and with what follows it replaced. Each comes with its story."""
    when = f"{cut:%Y-%m-%d %H:%M:%S}"
    yield f"the bars after {when} were cut off", bars.filter(pl.col("end") <= cut)
    near = bars if until is None else bars.filter(pl.col("end") <= until)
    yield f"the bars after {when} were replaced", _replaced(near, cut)


def _replaced(bars: pl.DataFrame, cut: datetime) -> pl.DataFrame:
    """Later bars keep their times, and stay sound bars, but every number changes."""
    rng = np.random.default_rng(int(cut.timestamp()) % 2**32)
    later = (bars["end"] > cut).to_numpy()

    def shocks() -> pl.Series:
        level = rng.choice([-0.5, 0.5])  # large, so that it outweighs any real move
        return pl.Series(np.where(later, np.exp(level + rng.normal(0, 0.1, len(later))), 1))

    price_shocks = shocks()
    changed = []
    for column in bars.drop(BASKET_WEIGHT, strict=False):
        if column.name in (*PRICES, "vwap"):
            changed.append(column * price_shocks)
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
            # Values move to other later rows, so that flags and codes keep their meaning.
            rows = np.arange(len(later))
            rows[later] = rng.permutation(rows[later])
            moved = column[rows]
            changed.append(moved * shocks() if column.name == "volume" else moved)
    return bars.with_columns(changed)
