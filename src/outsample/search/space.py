"""The values that tuning may give each option."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator
from pydantic_core import to_jsonable_python

from outsample.core.step import Step

if TYPE_CHECKING:
    from optuna import Trial

MOST_TRIALS = 2000

Settings = dict[str, Any]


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
Space = dict[str, Values]


def draw(trial: "Trial", space: Space) -> Settings:
    def value(name: str, values: Values) -> Any:
        if isinstance(values, Range):
            return values.draw(trial, name)
        # By place, since a choice may be a list or a whole step.
        return values[trial.suggest_categorical(name, range(len(values)))]

    return {name: value(name, values) for name, values in space.items()}


def grid_axes(space: Space) -> dict[str, Sequence[int]]:
    """What is drawn for each option: a range's numbers, or the places of its choices."""
    axes: dict[str, Sequence[int]] = {}
    for name, values in space.items():
        if not isinstance(values, Range):
            axes[name] = range(len(values))
        elif values.whole and not values.log:
            axes[name] = range(int(values.low), int(values.high) + 1)
        else:
            raise ValueError(
                f"a grid cannot cover the range of '{name}'. List its choices, or use search 'tpe'."
            )
    return axes


def as_text(value: Any) -> str:
    plain = to_jsonable_python(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
