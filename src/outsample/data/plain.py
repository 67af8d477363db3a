"""A long text file's plain numbers are parsed as they are read, and never held as text."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from outsample.data.delimited import Dialect
from outsample.data.headers import find_headers
from outsample.data.names import LABELS, key
from outsample.data.numbers import decimal_mark, without_blanks
from outsample.data.origin import Origin

Types = dict[str, pl.DataType]

# How these are spelt matters: a symbol or a time of day may start with a zero.
_SPELT = ("symbol", "time", "date", "end", "contract", "split")


def plain_types(head: pl.DataFrame, columns: Mapping[str, str], origin: Origin) -> Types:
    """The columns of numbers in a file's first rows, if they prove a decimal point."""
    found = find_headers(head.columns, columns, origin)
    spelt = [found[name] for name in _SPELT if name in found]
    numbers = [
        column
        for column in head
        if column.name.strip() and column.name not in spelt and key(column.name) not in LABELS
        if _holds_numbers(column)
    ]
    types: Types = {column.name: pl.Float64() for column in numbers}
    if found.get("close") not in types or decimal_mark(numbers) != ".":
        return {}
    if "time" in found and head[found["time"]].str.contains(r"^1\d{9,18}$").all():
        types[found["time"]] = pl.Int64()
    return types


def typed_parts(dialect: Dialect, pieces: Iterable[bytes], types: Types) -> Iterator[pl.DataFrame]:
    """Raises `InvalidOperationError` at a cell that is neither blank nor of its column's type."""
    names = dialect.layout.names
    for piece in pieces:
        try:
            yield dialect.parse(piece, names, types)
        except pl.exceptions.ComputeError:
            text = dialect.parse(piece, names, {})
            yield text.with_columns(without_blanks(text[n]).cast(t) for n, t in types.items())


def _holds_numbers(column: pl.Series) -> bool:
    unread = column.filter(column.cast(pl.Float64, strict=False).is_null())
    return without_blanks(unread).is_null().all()
