"""The files of the G-Research contest, whose assets are named and weighted in a file apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from outsample.data.numbers import read_numbers, without_blanks
from outsample.data.origin import Origin
from outsample.data.paths import find_files, stem
from outsample.data.tables import file_table, head_table

_DETAILS = "asset_details"
_TRAINING = ("train", "supplemental_train")  # Where they overlap, the later one is kept.
_ID, _NAME, _WEIGHT = "Asset_ID", "Asset_Name", "Weight"


def contest_files(files: Sequence[Path]) -> tuple[list[Path], Path | None]:
    """The files of bars in the order to read them, and the details of their assets, if any."""
    details = [file for file in files if stem(file) == _DETAILS]
    others = [file for file in files if file not in details]
    training = [file for name in _TRAINING for file in others if stem(file) == name]
    bars = training or others
    if not (details or training) or not bars or _ID not in head_table(bars[0], _of(bars[0])):
        return list(files), None
    if training:  # The contest's samples of a test and a submission repeat rows, or hold none.
        bars = training + [f for f in others if f not in training and "example_" not in f.name]
    beside = (file for file in find_files(bars[0].parent) if stem(file) == _DETAILS)
    return bars, details[0] if details else next(beside, None)


@dataclass(frozen=True)
class Assets:
    file: Path
    ids: pl.Series
    names: pl.Series
    weights: dict[str, float]

    @classmethod
    def read(cls, file: Path) -> "Assets":
        origin = _of(file)
        table = file_table(file, origin)
        for name in (_ID, _NAME, _WEIGHT):
            if name not in table:
                raise origin.refusal(f"has no '{name}' column. Give {_ID}, {_WEIGHT} and {_NAME}.")
        ids, names = without_blanks(table[_ID]), without_blanks(table[_NAME])
        for cells in (ids, names):
            wrong = cells.is_null() | ~cells.is_first_distinct()
            origin.refuse_cells(wrong, cells, "does not tell this asset apart. Mend the row.")
        weights = read_numbers(table[_WEIGHT], origin)
        origin.refuse_cells(
            (weights < 0).fill_null(True), table[_WEIGHT], "is no weight. Give 0 or more."
        )
        return cls(file, ids, names, dict(zip(names, weights, strict=True)))

    def named(self, ids: pl.Series, origin: Origin) -> pl.Series:
        """Each row's asset by its name."""
        places = ids.cast(pl.Enum(self.ids), strict=False).to_physical()
        origin.refuse_cells(
            places.is_null() & ids.is_not_null(),
            ids.alias(_ID),
            f"is not in {self.file.name}. Add it there.",
        )
        return self.names.gather(places)


def _of(file: Path) -> Origin:
    return Origin(file.name)
