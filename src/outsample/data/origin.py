"""Where rows came from, so that every stage's refusals and notes name it."""

from dataclasses import dataclass, field
from typing import SupportsInt

import polars as pl

from outsample.core.errors import InputError
from outsample.core.wording import counted


@dataclass(frozen=True)
class Origin:
    """A file, a frame or a set of files, and the notes that reading it has left."""

    name: str
    notes: list[str] = field(default_factory=list)

    def refusal(self, message: str) -> InputError:
        return InputError(f"{self.name}: {message}")

    def refuse_cells(self, bad: pl.Series, column: pl.Series, message: str) -> None:
        """Refuse the first bad cell, if any. Rows count from 1, below the header."""
        if bad.any():
            row = bad.arg_true()[0]
            cell = "an empty cell" if column[row] is None else f"'{str(column[row])[:60]}'"
            number = self.rows_above(row) + 1
            raise self.refusal(f"row {number}, column '{column.name}': {cell} {message}")

    def rows_above(self, row: int) -> int:
        return row

    def note(self, sentence: str) -> None:
        self.notes.append(f"{self.name}: {sentence}")

    def count(self, number: SupportsInt, noun: str, sentence: str) -> None:
        """Note `sentence`, with `{}` standing for so many of `noun`, unless there are none."""
        if many := int(number):
            self.note(sentence.format(counted(many, noun)))
