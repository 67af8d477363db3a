"""Searching for the settings that an objective scores highest."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from statistics import fmean, median
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import polars as pl
from pydantic import Discriminator, Field, Tag, field_validator, model_validator
from pydantic_core import to_jsonable_python

from outsample.core.errors import InputError
from outsample.core.scores import AmountScore, ClassScore, TradingScore
from outsample.core.step import Step
from outsample.splits import Holdout, PurgedKFold, WalkForward

if TYPE_CHECKING:
    from optuna import Trial
    from optuna.samplers import BaseSampler

MOST_TRIALS = 2000
USUAL_TRIALS = 30
FEWEST_RIVALS = 5  # Nothing is pruned until this many trials have reached the same fold.

Settings = dict[str, Any]
Objective = Callable[[Settings], Iterator[float]]
"""Yields a score for one fold after another, higher for better. It may be stopped early."""


class Range(Step):
    """Numbers from `low` to `high`: whole ones, if both are written as whole."""

    low: int | float
    """The least."""
    high: int | float
    """The most."""
    log: bool = False
    """Draw evenly on a logarithmic scale."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if not -1e15 < self.low < self.high < 1e15:
            raise ValueError("'low' must be less than 'high', and both within 1e15 of zero.")
        if self.log and self.low <= 0:
            raise ValueError("with 'log', 'low' must be above zero.")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def draw(self, trial: "Trial", name: str) -> float:
        if self.whole:
            return trial.suggest_int(name, int(self.low), int(self.high), log=self.log)
        return trial.suggest_float(name, self.low, self.high, log=self.log)


Values = Annotated[
    Annotated[tuple[Any, ...], Field(min_length=1, max_length=MOST_TRIALS), Tag("choices")]
    | Annotated[Range, Tag("range")],
    Discriminator(lambda given: "range" if isinstance(given, dict | Range) else "choices"),
]


@dataclass
class Attempt:
    """One distinct setting, and its mean score after each fold."""

    settings: Settings
    means: list[float] = field(default_factory=list)
    state: Literal["complete", "pruned", "failed"] = "complete"
    reason: str | None = None


@dataclass(frozen=True)
class Search:
    attempts: list[Attempt]
    best: Attempt

    def table(self) -> pl.DataFrame:
        """A row for each attempt, with a column of text for each setting."""
        rows = [
            {
                "trial": number,
                "state": "chosen" if attempt is self.best else attempt.state,
                "score": attempt.means[-1] if attempt.means else None,
                "folds": len(attempt.means),
                "reason": attempt.reason,
            }
            | {name: as_text(value) for name, value in attempt.settings.items()}
            for number, attempt in enumerate(self.attempts, 1)
        ]
        return pl.DataFrame(rows, schema_overrides={"score": pl.Float64, "reason": pl.String})


class Tune(Step):
    """Chooses options inside each training fold, on purged splits of its rows."""

    space: dict[str, Values] = Field(min_length=1, max_length=100)
    """For each option's dotted path, a list of choices or a range."""
    search: Literal["grid", "random", "tpe"] = "tpe"
    """Try every combination, draw blindly, or draw near what has scored well."""
    trials: int | None = Field(None, ge=1, le=MOST_TRIALS)
    """How many draws `random` and `tpe` make: 30 by default."""
    objective: ClassScore | AmountScore | TradingScore | None = None
    """What to judge a trial by. The default suits the label and what is varied."""
    split: WalkForward | Holdout | PurgedKFold = Field(
        default_factory=lambda: WalkForward(folds=3), discriminator="kind"
    )
    """How the training rows are split to score a trial."""
    rows: int | None = Field(None, ge=100)
    """Search on only this many of the latest training rows. The choice is fitted on all."""
    prune: bool = True
    """Stop a trial once its mean score is below the median of earlier ones at that fold."""

    @field_validator("split", mode="before")
    @classmethod
    def _fill_in_kind(cls, split: Any) -> Any:
        if isinstance(split, str):
            return {"kind": split}
        return {"kind": "walk_forward"} | split if isinstance(split, dict) else split

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if self.search != "grid":
            return self
        if self.trials:
            raise ValueError("a grid tries every setting. Remove 'trials', or use search 'random'.")
        if self.count > MOST_TRIALS:
            raise ValueError(
                f"the grid has {self.count:,} settings, and the limit is {MOST_TRIALS:,}. "
                "Give fewer choices, or use search 'tpe'."
            )
        return self

    @property
    def count(self) -> int:
        if self.search == "grid":
            return prod(map(len, self._grid().values()))
        return self.trials or USUAL_TRIALS

    def run(self, objective: Objective, seed: int = 0) -> Search:
        """A setting whose objective raises `InputError` fails, and the search goes on."""
        import optuna

        attempts: dict[str, Attempt] = {}
        rivals: dict[int, list[float]] = defaultdict(list)

        def score(trial: "Trial") -> float:
            settings = {name: _draw(trial, name, values) for name, values in self.space.items()}
            if (key := repr(settings)) not in attempts:
                attempts[key] = self._attempt(objective, settings, rivals)
            attempt = attempts[key]
            if attempt.state == "complete":
                return attempt.means[-1]
            if attempt.state == "pruned":
                trial.report(attempt.means[-1], len(attempt.means))
            raise optuna.TrialPruned

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            search = optuna.create_study(direction="maximize", sampler=self._sampler(seed))
            search.optimize(score, self.count)
        finally:
            optuna.logging.set_verbosity(verbosity)
        tried = list(attempts.values())
        if not (complete := [attempt for attempt in tried if attempt.state == "complete"]):
            reason = next(attempt.reason for attempt in tried if attempt.reason)
            raise InputError(f"tune: no trial could be scored. The first to fail said: {reason}")
        return Search(tried, max(complete, key=lambda attempt: attempt.means[-1]))

    def _attempt(
        self, objective: Objective, settings: Settings, rivals: dict[int, list[float]]
    ) -> Attempt:
        attempt, scores = Attempt(settings), []
        folds = getattr(self.split, "folds", 1)
        try:
            for fold, score in enumerate(objective(settings), 1):
                scores.append(score)
                attempt.means.append(mean := fmean(scores))
                earlier = rivals[fold]
                behind = len(earlier) >= FEWEST_RIVALS and mean < median(earlier)
                earlier.append(mean)
                if self.prune and behind and fold < folds:
                    attempt.state = "pruned"
                    break
        except InputError as error:
            attempt.state, attempt.reason = "failed", str(error)
        return attempt

    def _grid(self) -> dict[str, Sequence[int]]:
        """What is drawn for each option: a range's numbers, or the places of its choices."""
        grid: dict[str, Sequence[int]] = {}
        for name, values in self.space.items():
            if not isinstance(values, Range):
                grid[name] = range(len(values))
            elif values.whole and not values.log:
                grid[name] = range(int(values.low), int(values.high) + 1)
            else:
                raise ValueError(
                    f"a grid cannot cover the range of '{name}'. List its choices, or use "
                    "search 'tpe'."
                )
        return grid

    def _sampler(self, seed: int) -> "BaseSampler":
        from optuna import samplers

        if self.search == "grid":
            return samplers.GridSampler(self._grid(), seed)
        return (samplers.TPESampler if self.search == "tpe" else samplers.RandomSampler)(seed=seed)


def _draw(trial: "Trial", name: str, values: tuple[Any, ...] | Range) -> Any:
    if isinstance(values, Range):
        return values.draw(trial, name)
    # By place, since a choice may be a list or a whole step.
    return values[trial.suggest_categorical(name, range(len(values)))]


def as_text(value: Any) -> str:
    plain = to_jsonable_python(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
