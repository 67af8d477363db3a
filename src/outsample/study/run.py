"""Reading a run folder."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from outsample.core.errors import InputError
from outsample.core.files import expanded
from outsample.evidence.verdict import Verdict

FORMAT = 1
SECTIONS = ("data", "verdict", "forecast", "backtest", "files")


@dataclass(frozen=True)
class Run:
    """A finished run. Opening one runs no code from it."""

    folder: Path
    summary: dict[str, Any] = field(repr=False)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        path = expanded(folder) / "summary.json"
        if not path.is_file():
            raise InputError(f"{folder} is not a finished run: it has no summary.json.")
        try:
            summary = json.loads(path.read_bytes())
            run, newer = cls(path.parent.absolute(), summary), summary["format"] > FORMAT
            if not newer and not (run.verdict and all(summary[key].keys() for key in SECTIONS)):
                raise KeyError
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is damaged. Run the study again.") from error
        if newer:
            raise InputError(f"{folder} was made by a newer Outsample. Upgrade to open it.")
        return run

    @property
    def verdict(self) -> Verdict:
        stored = self.summary["verdict"]
        return Verdict(**stored | {"reasons": tuple(stored["reasons"])})

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def study_text(self) -> str:
        try:
            return (path := self.folder / "study.yaml").read_text(encoding="utf-8")
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is missing or damaged. Run the study again.") from error

    @cached_property
    def forecasts(self) -> pl.DataFrame:
        return _read(self.folder / "forecasts.parquet")

    @cached_property
    def equity(self) -> pl.DataFrame:
        return _read(self.folder / "equity.parquet")

    @cached_property
    def trades(self) -> pl.DataFrame:
        """From Parquet, since `trades.csv` marks some symbols as text for spreadsheets."""
        return _read(self.folder / "tables" / "trades.parquet")

    def table(self, name: str) -> pl.DataFrame | None:
        """A named table, or None where it does not apply to this study."""
        path = self.folder / "tables" / f"{name}.parquet"
        return _read(path) if path.is_file() else None


def _read(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path} is missing or damaged. Run the study again.") from error
