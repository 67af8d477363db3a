"""One try at finding an edge, as the ledger keeps it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import each_symbol, floats
from outsample.core.errors import InputError
from outsample.study.chain import Chain
from outsample.study.run import Run


@dataclass(frozen=True, eq=False)
class Trial:
    id: str
    name: str
    leaked: bool
    marks: Ints
    """Hashes that recognise its markets: see `market_marks`."""
    days: Ints
    """Its test days, counted from 1970."""
    net: Floats
    timing: Floats

    @classmethod
    def of(cls, chain: Chain, leaked: bool = False) -> Self:
        daily, marks = chain.daily, market_marks(chain.bars)
        days, net = daily["day"].to_physical().to_numpy(), floats(daily["net"])
        # The returns stand in for the data and for the user's own code, wherever those are kept.
        choices = chain.plan.model_dump(
            mode="json",
            exclude_defaults=True,  # so that a new option does not make an old study a new trial
            exclude={"name": True, "data": True, "features": {"__all__": {"folder"}}},
        )
        plan = chain.plan
        steps = (*plan.features, *plan.transforms, plan.label, plan.split, plan.model, plan.rule)
        choices["kinds"] = [step.kind for step in steps]
        identity = _hash(
            [choices, marks.tolist(), days.tolist(), (net.round(10) + 0.0).tolist()]
        ).hex()
        return cls(identity, chain.plan.name, leaked, marks, days, net, floats(daily["timing"]))

    @classmethod
    def of_run(cls, run: Run) -> Self:
        daily, marks = run.table("daily"), run.table("marks")
        if daily is None or marks is None:
            raise InputError(f"{run.folder} has lost its tables. Run the study again.")
        return cls(
            run.summary["trial"],
            run.summary["name"],
            run.verdict.result == "leak",
            marks["mark"].to_numpy(),
            daily["day"].to_physical().to_numpy(),
            floats(daily["net"]),
            floats(daily["timing"]),
        )

    def rivals(self, other: "Trial") -> bool:
        """Whether the two share a market and overlap in test dates."""
        overlap = self.days[0] <= other.days[-1] and other.days[0] <= self.days[-1]
        return bool(overlap and np.isin(self.marks, other.marks).any())


def market_marks(bars: pl.DataFrame) -> Ints:
    """A hash of each symbol's name, and of its first open and last close in each month.

    A file with no symbol column is named after itself, so names alone would miss its copies.
    """
    month = pl.col("time").dt.date().dt.month_start()
    months = pl.concat(
        own.group_by(month=month).agg(pl.col("symbol", "open").first(), pl.col("close").last())
        for own in each_symbol(bars)
    )
    texts = {symbol.upper() for symbol in months["symbol"].unique()} | {
        f"{month} {first:.6g} {last:.6g}" for month, _, first, last in months.iter_rows()
    }
    return np.sort(np.frombuffer(b"".join(_hash(text)[:8] for text in texts), "<i8"))


def side_by_side(trials: Sequence[Trial], series: Literal["net", "timing"]) -> Floats:
    """Days by trials, with NaN where a trial was not tested."""
    days = np.unique(np.concatenate([trial.days for trial in trials]))
    table = np.full((len(days), len(trials)), np.nan)
    for column, trial in enumerate(trials):
        table[np.searchsorted(days, trial.days), column] = getattr(trial, series)
    return table


def _hash(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()[:16]
