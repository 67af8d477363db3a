"""How large a study may be. The limit of a single option is in its own field."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from outsample.core.step import Step

if TYPE_CHECKING:
    from outsample.study.schema import Plan

MOST_SERIES = 1000
MOST_STEPS = 100  # in each of `transforms` and `weights`
MOST_COLUMNS = 10_000
LARGEST_WHOLE = 10**9  # It leaves room in the 32-bit counts of the libraries that we call.


def check_limits(plan: "Plan") -> None:
    if (columns := sum(step.fewest_columns for step in plan.features)) > MOST_COLUMNS:
        raise ValueError(
            f"features: they make {columns:,} columns or more, and the limit is "
            f"{MOST_COLUMNS:,}. Use fewer features, lags or names."
        )
    if (series := len(plan.data.series)) > MOST_SERIES:
        raise ValueError(
            f"data.series: there are {series:,}, and the limit is {MOST_SERIES:,}. Use fewer."
        )
    if place := next(_too_large(plan), None):
        raise ValueError(f"{'.'.join(place)}: the limit is {LARGEST_WHOLE:,}. Lower it.")


def _too_large(part: Any, place: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Where whole numbers pass the limit. Seeds count nothing, and `params` are not ours."""
    if isinstance(part, int) and part > LARGEST_WHOLE and place[-1] != "seed":
        yield place
    elif isinstance(part, Step | tuple):
        for key, value in part if isinstance(part, Step) else enumerate(part):
            yield from _too_large(value, (*place, str(key)))
