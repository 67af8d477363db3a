"""Searching for the settings that an objective scores highest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from itertools import pairwise
from math import prod
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from outsample.core.scores import AmountScore, ClassScore, TradingScore
from outsample.core.startup import no_widget_warning
from outsample.core.step import Step
from outsample.search.attempts import Attempt, Objective, Thresholds, attempt, medians
from outsample.search.breeding import Breeding
from outsample.search.results import Search
from outsample.search.roulette import Roulette
from outsample.search.space import MOST_TRIALS, Settings, Space, grid_axes
from outsample.splits import Holdout, PurgedKFold, WalkForward

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

MOST_CHOICES = 5000  # of all options together, since loading checks the study with each
USUAL_TRIALS = 30
USUAL_GENERATIONS = 10
# Searches learn only between batches, so a size set by the machine would change results.
BATCH_SIZES = {"grid": 16, "random": 16, "tpe": 4}
MOST_IN_FIRST_BATCH = 8  # It has no rivals yet, so none of it can be pruned.
BREEDING = tuple(option.name for option in fields(Breeding))

AttemptAll = Callable[[list[Settings], Thresholds, int], Iterable[Attempt]]
"""From a batch's new settings, where to stop them and the draws so far: an attempt for each."""


class Tune(Step):
    """Chooses options inside each training fold, on purged splits of its rows."""

    space: Space = Field(min_length=1, max_length=100)
    """For each option's dotted path, a list of choices or a range."""
    search: Literal["grid", "random", "tpe", "genetic"] = "tpe"
    """Try every combination, draw blindly, draw near what has scored well, or breed the best."""
    trials: int | None = Field(None, ge=1, le=MOST_TRIALS)
    """How many draws `random` and `tpe` make: 30 by default."""
    population: int | None = None
    """For `genetic`, the settings in a generation: 20 by default."""
    generations: int | None = Field(None, ge=1)
    """For `genetic`, how many generations there are, the random first included: 10 by default."""
    crossover: float | None = None
    """For `genetic`, the chance that a child mixes two parents: 0.8 by default."""
    mutation: float | None = None
    """For `genetic`, the chance that each of a child's options changes: 0.2 by default."""
    elite: int | None = None
    """For `genetic`, how many of the best are kept as they are: by default a tenth, or one."""
    roulette: Roulette | None = None
    """For `genetic`, how parents are drawn: `stochastic` (the default) or `classic`."""
    objective: ClassScore | AmountScore | TradingScore | None = None
    """What to judge a trial by. The default suits the label and what is varied."""
    min_trades: NonNegativeInt = 0
    """With a trading objective, a trial fails if it makes fewer trades in any inner fold."""
    split: WalkForward | Holdout | PurgedKFold = Field(
        default_factory=lambda: WalkForward(folds=3), discriminator="kind"
    )
    """How the training rows are split to score a trial."""
    rows: int | None = Field(None, ge=100)
    """Search on only this many of the latest training rows. The choice is fitted on all."""
    prune: bool | None = None
    """Stop a trial that falls below the median of earlier batches: on, except for `genetic`."""

    @field_validator("split", mode="before")
    @classmethod
    def _fill_in_kind(cls, split: Any) -> Any:
        if isinstance(split, str):
            return {"kind": split}
        return {"kind": "walk_forward"} | split if isinstance(split, dict) else split

    @field_validator("space")
    @classmethod
    def _few_enough_choices(cls, space: Space) -> Space:
        choices = sum(len(values) for values in space.values() if isinstance(values, tuple))
        if choices > MOST_CHOICES:
            raise ValueError(
                f"it lists {choices:,} choices, and the limit is {MOST_CHOICES:,}. Use ranges."
            )
        return space

    @model_validator(mode="after")
    def _check_min_trades(self) -> Self:
        if self.min_trades and self.objective not in (trading := get_args(TradingScore)):
            raise ValueError(f"'min_trades' needs an 'objective' among {', '.join(trading)}.")
        return self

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

    @model_validator(mode="after")
    def _check_genetic(self) -> Self:
        if self.search != "genetic":
            if stray := next(iter(self._given(*BREEDING, "generations")), None):
                raise ValueError(
                    f"'{stray}' means nothing to search '{self.search}'. Remove it, or use "
                    "search 'genetic'."
                )
        elif self.trials:
            raise ValueError(
                "a genetic search makes 'population' times 'generations' trials. Remove 'trials'."
            )
        elif self.count > MOST_TRIALS:
            raise ValueError(
                f"'population' times 'generations' is {self.count:,} trials, and the limit is "
                f"{MOST_TRIALS:,}. Lower one of them."
            )
        return self

    @property
    def count(self) -> int:
        """How many settings are drawn, repeats included."""
        if self.search == "grid":
            return prod(map(len, grid_axes(self.space).values()))
        if self.search == "genetic":
            return self._population * (self.generations or USUAL_GENERATIONS)
        return self.trials or USUAL_TRIALS

    @property
    def batches(self) -> list[range]:
        """The numbers of the draws that are made together."""
        if self.search == "genetic":
            first = size = self._population
        elif self.search != "tpe" and self.prune is False:  # Nothing is learned between batches.
            first = size = self.count
        else:
            first = min(size := BATCH_SIZES[self.search], MOST_IN_FIRST_BATCH)
        edges = [0, *range(first, self.count, size), self.count]
        return [range(start, stop) for start, stop in pairwise(edges)]

    @property
    def _population(self) -> int:
        return Breeding(**self._given(*BREEDING)).population

    def run(
        self, objective: Objective, seed: int = 0, tell: Callable[[int], None] = lambda _: None
    ) -> Search:
        """A setting whose objective raises `InputError` fails, and the search goes on.

        `tell` hears how many of the `count` draws are done.
        """

        def attempt_all(new: list[Settings], limits: Thresholds, start: int) -> Iterator[Attempt]:
            tell(start)
            for done, settings in enumerate(new, start + 1):
                made = attempt(objective, limits, settings)
                tell(done)
                yield made

        return self.run_in_batches(attempt_all, seed)

    def run_in_batches(self, attempt_all: AttemptAll, seed: int = 0) -> Search:
        with no_widget_warning():
            from outsample.search.batches import enqueue_grid, quiet_study, run_batches

        genetic = self.search == "genetic"
        # A genome's rank needs its whole score, so pruning would blunt the roulette.
        prunes = not genetic if self.prune is None else self.prune

        def attempt_batch(
            new: list[Settings], earlier: list[Attempt], start: int
        ) -> Iterable[Attempt]:
            thresholds = medians(earlier, getattr(self.split, "folds", 1)) if prunes else {}
            return attempt_all(new, thresholds, start)

        with quiet_study(self._sampler(seed)) as study:
            if self.search == "grid":
                enqueue_grid(study, self.space, seed)
            batches = run_batches(self.space, study, self.batches, attempt_batch)
        return Search(batches, by_generation=genetic)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _sampler(self, seed: int) -> "BaseSampler":
        from optuna import samplers

        from outsample.search.genetic import GeneticSampler

        if self.search == "genetic":
            return GeneticSampler(**self._given(*BREEDING), seed=seed)
        return (samplers.TPESampler if self.search == "tpe" else samplers.RandomSampler)(seed=seed)
