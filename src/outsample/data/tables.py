"""Files and frames become raw tables. The cells of a text file stay text, unless it is long."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from outsample.data.archives import FIRST_BLOCK, blocks
from outsample.data.columnwise import by_column, joined
from outsample.data.delimited import Dialect, as_utf8
from outsample.data.dtypes import on_the_calendar
from outsample.data.layouts import TICKER_MARK
from outsample.data.limits import MOST_STORED_ROWS, refuse_many_columns, refuse_over
from outsample.data.names import distinct
from outsample.data.numbers import decimal_mark, read_numbers
from outsample.data.origin import Origin
from outsample.data.paths import WORKBOOKS
from outsample.data.plain import Types, plain_types, typed_parts
from outsample.data.records import json_table
from outsample.data.sheets import sheet_table
from outsample.data.wide import flat_name, stacked, stored_name

_HEAD_ROWS = 1000
_CHUNK_ROWS = 500_000

Schema = Mapping[str, pl.DataType | type[pl.DataType]]


def head_table(file: Path, origin: Origin) -> pl.DataFrame:
    """The first rows, with names even if the file has none."""
    with _reading(origin):
        source = _open(file, Origin(origin.name))
        if isinstance(source, pl.LazyFrame):
            return stacked(on_the_calendar(source.head(_HEAD_ROWS).collect(), origin))
        dialect, text = source
        piece = next(dialect.pieces([dialect.head(next(text))]))
        return stacked(dialect.parse(piece, dialect.layout.names, {}).head(_HEAD_ROWS))


def file_table(file: Path, origin: Origin, plain: Mapping[str, str] | None = None) -> pl.DataFrame:
    """All the rows. Given `plain`, the option `columns`, a long file's numbers come as numbers."""
    with _reading(origin):
        source = _open(file, origin)
        if isinstance(source, pl.LazyFrame):
            rows = source.select(pl.len()).collect().item()
            refuse_over(MOST_STORED_ROWS, rows, "rows", "Give fewer symbols or dates.", origin)
            return stacked(on_the_calendar(by_column(source), origin))
        dialect, text = source
        names = dialect.layout.names
        pieces = dialect.pieces(text)
        first, types = next(pieces), Types()
        if plain is not None and len(first) > FIRST_BLOCK / 2 and TICKER_MARK not in "".join(names):
            types = plain_types(dialect.parse(first, names, {}), plain, origin)
        try:
            table = joined(typed_parts(dialect, chain([first], pieces), types))
        except pl.exceptions.InvalidOperationError:  # Further down, a column is not so plain.
            return file_table(file, origin)
        if not dialect.layout.headed:
            origin.note(f"There is no header, so the columns were taken as {', '.join(names)}.")
    if dialect.layout.headed:
        _refuse_beyond_header(table, origin)
    return stacked(table)


def _refuse_beyond_header(table: pl.DataFrame, origin: Origin) -> None:
    named = max((n for n, name in enumerate(table.columns, 1) if name.strip()), default=1)
    for number, column in enumerate(table.get_columns()[named:], named + 1):
        if column.count():
            origin.refuse_cells(
                column.str.contains(r"^\s*\d"),
                column.alias(str(number)),
                "lies beyond the header. Name the column, or quote numbers that hold a comma.",
            )


def file_chunks(
    file: Path, origin: Origin, names: Sequence[str], schema: Schema | None = None
) -> Iterator[pl.DataFrame]:
    """Those columns, in file order. Any that `schema` names come as numbers of that type."""
    types = {name: pl.Schema({name: dtype})[name] for name, dtype in (schema or {}).items()}
    with _reading(origin):
        source = _open(file, origin)
        if isinstance(source, pl.LazyFrame):
            for chunk in source.select(names).collect_batches(chunk_size=_CHUNK_ROWS):
                yield _typed(on_the_calendar(chunk, origin), types, origin)
            return
        dialect, text = source
        direct = bool(types) and dialect.separator == ","
        for piece in dialect.pieces(text):
            if direct and b'"' not in piece:
                try:
                    yield dialect.parse(piece, names, types)
                    continue
                except pl.exceptions.ComputeError:  # Some cell is not a plain number.
                    direct = False
            yield _typed(dialect.parse(piece, names, {}), types, origin)


def _typed(chunk: pl.DataFrame, types: Mapping[str, pl.DataType], origin: Origin) -> pl.DataFrame:
    wanted = [c for c in chunk if c.name in types and c.dtype != types[c.name]]
    decimal = decimal_mark(c for c in wanted if types[c.name].is_numeric())
    return chunk.with_columns(
        (read_numbers(c, origin, decimal) if types[c.name].is_numeric() else c).cast(types[c.name])
        for c in wanted
    )


def _open(file: Path, origin: Origin) -> pl.LazyFrame | tuple[Dialect, Iterator[bytes]]:
    """A table, or separated text. The first bytes tell which, whatever the file is called."""
    with file.open("rb") as stream:
        magic = stream.read(6)
    if magic.startswith((b"PAR1", b"ARROW1")):
        scan = pl.scan_parquet if magic.startswith(b"PAR1") else pl.scan_ipc
        table: pl.LazyFrame = scan(file, glob=False)
        names = table.collect_schema().names()
        refuse_many_columns(len(names), origin)
        return table.rename(dict(zip(names, distinct(list(map(stored_name, names))), strict=True)))
    if file.suffix.lower() in WORKBOOKS and magic.startswith((b"PK", b"\xd0\xcf")):
        return sheet_table(file, origin).lazy()
    text = as_utf8(blocks(file, origin), origin)
    first = next(text, b"")
    if re.match(rb'\s*(\{\s*["}]|\[\s*[\[{\]])', first):
        records = json_table(b"".join([first, *text]), origin)
        refuse_many_columns(records.width, origin)
        return records.lazy()
    return Dialect.of(first, origin), chain([first], text)


@contextmanager
def _reading(origin: Origin) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise origin.refusal(
            f"cannot be read ({cause}). Give a whole file, with the same columns in every row."
        ) from error


def frame_table(frame: Any, origin: Origin) -> pl.DataFrame:
    """A Polars or pandas frame as a Polars one, with a pandas index as its first columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        table = on_the_calendar(frame.lazy().collect(), origin)
        return table.rename(dict(zip(table.columns, distinct(table.columns), strict=True)))
    if hasattr(frame, "to_frame") and hasattr(frame, "reset_index"):  # A pandas series.
        frame = frame.to_frame("close" if frame.name is None else frame.name)
    if not hasattr(frame, "set_index"):
        raise origin.refusal(f"got {type(frame).__name__}. Give a Polars or pandas frame.")
    names = [flat_name(name) if isinstance(name, tuple) else str(name) for name in frame.columns]
    frame = frame.set_axis(distinct(names), axis="columns")
    row_numbers = frame.index.name is None and frame.index.dtype.kind in "iu"
    repeated = all(name in frame for name in frame.index.names)
    try:
        return stacked(pl.DataFrame(frame.reset_index(drop=row_numbers or repeated)))
    except (TypeError, ValueError) as error:
        raise origin.refusal(
            f"cannot be read ({error}). Give each column one name and one type."
        ) from error
