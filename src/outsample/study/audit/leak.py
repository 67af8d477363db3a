"""A finding of the audit, and the comparison that makes one."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

# Float32 sums taken in another order differ by less than these shares of a spread and of a value.
OF_SPREAD, OF_VALUE = 1e-4, 4e-6


@dataclass(frozen=True)
class Leak:
    step: str
    column: str
    symbol: str
    time: datetime
    """The first bar that was seen to be affected."""
    cause: str

    def __str__(self) -> str:
        return (
            f"Look-ahead in {self.step}: column '{self.column}' of {self.symbol}, first seen at "
            f"{self.time:%Y-%m-%d %H:%M:%S} UTC, {self.cause}"
        )


def first_change(step: str, before: pl.DataFrame, after: pl.DataFrame, how: str) -> Leak | None:
    """The earliest cell that differs between two tables whose rows `symbol` and `time` name.

    A row that only one of them has counts as empty in the other.
    """
    names = [name for name in before.columns if name in after and name not in ("symbol", "time")]
    keys = ["symbol", "time"]
    if not before.select(keys).equals(after.select(keys)):
        rows = pl.concat([before.select(keys), after.select(keys)]).unique().sort(keys)
        before, after = (rows.join(t, keys, "left", maintain_order="left") for t in (before, after))
    leaks = []
    for name in names:
        if len(rows_moved := _moved(before[name], after[name]).arg_true()):
            row = rows_moved[before["time"][rows_moved].arg_min() or 0]
            cause = (
                f"changed from {_shown(before[name][row])} to {_shown(after[name][row])} when "
                f"{how}. It may read only what is known at the end of its own bar."
            )
            leaks.append(Leak(step, name, before["symbol"][row], before["time"][row], cause))
    return min(leaks, key=lambda leak: leak.time, default=None)


def _moved(old: pl.Series, new: pl.Series) -> pl.Series:
    differs = old.ne_missing(new)
    if not (old.dtype.is_float() and differs.any()):
        return differs
    # Quartiles, since one wild value must not hide changes in the rest.
    spread = (old.quantile(0.75) or 0) - (old.quantile(0.25) or 0)
    slack = OF_SPREAD * spread + OF_VALUE * old.abs() + 1e-14
    return differs & ((old - new).abs() > slack).fill_null(True)


def _shown(value: object) -> str:
    if value is None:
        return "empty"
    return f"{value:.8g}" if isinstance(value, float) else str(value)
