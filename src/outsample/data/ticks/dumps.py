"""A file of trades, as chunks of the columns that bars need."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from outsample.data.dtypes import refuse_unfit
from outsample.data.numbers import Decimal, decimal_mark
from outsample.data.origin import Origin
from outsample.data.tables import file_chunks, head_table
from outsample.data.ticks.columns import TRADE_COLUMNS, trade_columns
from outsample.data.ticks.stamps import stamp_cells


@dataclass(frozen=True, kw_only=True)
class Rows(Origin):
    """Some rows of a file, which refusals number as the whole file does."""

    above: Callable[[int], int]
    """How many of the file's rows come before one of these."""

    def rows_above(self, row: int) -> int:
        return self.above(row)

    def only(self, kept: pl.Series) -> "Rows":
        return Rows(self.name, self.notes, above=lambda row: self.above(kept.arg_true()[row]))


Chunks = Iterator[tuple[pl.DataFrame, Rows]]


@dataclass(frozen=True, eq=False)
class Dump:
    file: Path
    origin: Origin
    found: Mapping[str, str]
    """Our name for each column -> the file's."""
    head: pl.DataFrame
    decimal: Decimal | None
    symbol: str
    """The symbol of its trades, if it has no column for that."""

    @classmethod
    def of(
        cls,
        file: Path,
        symbol: str,
        columns: Mapping[str, str],
        decimal: Decimal | None,
        whole: Origin,
    ) -> Self:
        origin = Origin(file.name, whole.notes)
        head = head_table(file, origin)
        found = trade_columns(head.columns, columns, origin)
        refuse_unfit(head, found, origin)
        decimal = decimal or decimal_mark(head[found["price"], found["size"]])
        return cls(file, origin, found, head[list(found.values())].clone(), decimal, symbol)

    def chunks(self, names: Iterable[str] = TRADE_COLUMNS) -> Chunks:
        """Those of our columns that the file has, under its names for them."""
        theirs = [self.found[name] for name in names if name in self.found]
        numbers = [self.found[name] for name in ("price", "size") if self.found[name] in theirs]
        schema = {name: pl.Float64 for name in numbers if self._is_plain(self.head[name])}
        done = 0
        coming = Rows(self.origin.name, self.origin.notes, above=lambda row: done + row)
        for chunk in file_chunks(self.file, coming, theirs, schema):
            yield chunk, Rows(coming.name, coming.notes, above=done.__add__)
            done += chunk.height

    def stamp_columns(self) -> Iterator[pl.Series]:
        return (stamp_cells(chunk, self.found) for chunk, _ in self.chunks(["time", "date"]))

    def symbols(self, chunk: pl.DataFrame) -> pl.Series:
        if "symbol" not in self.found:
            return pl.repeat(self.symbol, chunk.height, eager=True)
        cells = chunk[self.found["symbol"]].cast(pl.String)
        padded = any(cell and cell != cell.strip() for cell in distinct(cells))
        return cells.str.strip_chars() if padded else cells

    def _is_plain(self, cells: pl.Series) -> bool:
        """Whether Polars can read these as numbers itself, which is faster."""
        numbers = cells.cast(pl.String).cast(pl.Float64, strict=False)
        return self.decimal != "," and numbers.null_count() == cells.null_count()


def distinct(symbols: pl.Series) -> list[str | None]:
    """Most chunks hold one symbol, and comparing is much faster than hashing."""
    first = symbols.head(1)
    return (first if symbols.eq_missing(first).all() else symbols.unique()).to_list()
