"""What a search tried, and what it chose."""

from statistics import fmean
from typing import Any

import polars as pl

from outsample.core.errors import InputError
from outsample.search.attempts import Attempt
from outsample.search.space import as_text

SCORES = ("score", "generation_best", "generation_mean")


class Search:
    """From each batch's draws, in which a repeated setting is the same attempt."""

    def __init__(self, batches: list[list[Attempt]], by_generation: bool) -> None:
        self.batches, self._by_generation = batches, by_generation
        self.attempts = list({id(each): each for batch in batches for each in batch}.values())
        if not (complete := [each for each in self.attempts if each.state == "complete"]):
            reason = next(each.reason for each in self.attempts if each.reason)
            raise InputError(f"tune: no trial could be scored. The first to fail said: {reason}")
        self.best = max(complete, key=lambda attempt: attempt.score)

    def table(self) -> pl.DataFrame:
        """A row for each attempt, or each member of a generation, with its settings as text."""
        rows = self._members() if self._by_generation else list(map(self._row, self.attempts))
        types: dict[str, type[pl.DataType]] = dict.fromkeys(rows[0].keys() & SCORES, pl.Float64)
        table = pl.DataFrame(rows, schema_overrides=types | {"reason": pl.String})
        return table.select(pl.int_range(1, pl.len() + 1).alias("trial"), pl.all())

    def _members(self) -> list[dict[str, Any]]:
        rows, seen = [], set()
        for number, members in enumerate(self.batches, 1):
            scores = [member.score for member in members if member.state == "complete"]
            generation = {
                "generation": number,
                "generation_best": max(scores, default=None),
                "generation_mean": fmean(scores) if scores else None,
            }
            for member in members:
                repeat = {"state": "repeated", "folds": 0} if id(member) in seen else {}
                rows.append(self._row(member) | repeat | generation)
                seen.add(id(member))
        return rows

    def _row(self, attempt: Attempt) -> dict[str, Any]:
        return {
            "state": "chosen" if attempt is self.best else attempt.state,
            "score": attempt.score if attempt.means else None,
            "folds": len(attempt.means),
            "reason": attempt.reason,
        } | {name: as_text(value) for name, value in attempt.settings.items()}
