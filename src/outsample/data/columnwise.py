"""Changing a large table a column at a time, so that it is never held twice."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import ticks


def keep(rows: pl.DataFrame, wanted: pl.Series) -> int:
    """Remove the other rows, in place, and say how many they were."""
    dropped = rows.height - int(wanted.sum())
    if dropped:
        _rebuild(rows, lambda column: column.filter(wanted))
    return dropped


def sort(rows: pl.DataFrame) -> None:
    """By symbol and time, in place. Rows that tie stay in their order."""
    order = _order(rows["symbol"], ticks(rows["time"]))
    _rebuild(rows, lambda cells: cells.rechunk() if order is None else cells.rechunk()[order])


def _order(symbols: pl.Series, times: Ints) -> pl.Series | None:
    """None if they are in order already."""
    codes = symbols.cast(pl.Enum(symbols.unique().sort())).to_physical().to_numpy()
    if ((codes[1:] > codes[:-1]) | (codes[1:] == codes[:-1]) & (times[1:] >= times[:-1])).all():
        return None
    order = np.argsort(codes, kind="stable").astype(np.uint32)
    for own in np.split(order, np.bincount(codes).cumsum()[:-1]):
        own[:] = own[np.argsort(times[own], kind="stable")]
    return pl.Series(order)


def by_column(table: pl.LazyFrame) -> pl.DataFrame:
    """Collect a stored table with each column in one piece."""
    names = table.collect_schema().names()
    return pl.DataFrame({n: table.select(n).collect().to_series().rechunk() for n in names})


def joined(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Parts end to end. Each is let go once copied, so the next one reuses its memory."""
    columns: dict[str, pl.Series] = {}
    for part in parts:
        for column in part:
            if column.name not in columns:
                columns[column.name] = column
            elif column.dtype == pl.String:  # Extending text would copy all of it each time.
                columns[column.name].append(column)
            else:
                columns[column.name].extend(column)
    return pl.DataFrame({name: columns.pop(name).rechunk() for name in list(columns)})


def _rebuild(rows: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> None:
    columns = {name: change(rows.drop_in_place(name)) for name in rows.columns}
    rows.__init__(columns)  # type: ignore[misc]  # Only this lets a frame change its height.
