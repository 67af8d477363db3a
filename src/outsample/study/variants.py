"""A study with some of its options changed, as tuning tries it."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice, product
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from outsample.core.errors import InputError
from outsample.core.identity import identity
from outsample.features import Feature, Python
from outsample.models import Given
from outsample.search.space import MOST_TRIALS, Range, Settings, as_text
from outsample.search.tuning import Tune
from outsample.study.mistakes import describe_mistake
from outsample.study.places import section_of, with_option

if TYPE_CHECKING:
    from outsample.study.schema import Plan


def vary(plan: "Plan", settings: Settings) -> "Plan":
    """The study with these options, checked like any other, and with nothing left to tune."""
    document = dict(plan) | {"tune": None}
    for path, value in settings.items():
        document = with_option(document, path, value)
    try:
        varied = type(plan).model_validate(document)
    except ValidationError as error:
        raise InputError(describe_mistake(error, document)) from error
    if isinstance(varied.model, Given):
        raise InputError("model 'given' fits nothing, so it cannot be a choice.")
    if (varied.label.classes, varied.label.follows) != (plan.label.classes, plan.label.follows):
        raise InputError(
            "every label must have the classes of the study's own, and follow the same side, "
            "or the folds' forecasts would not mean the same. Try the other in its own study."
        )
    if (varied.quantiles, varied.label.kind == "price") != (
        plan.quantiles,
        plan.label.kind == "price",
    ):
        raise InputError(
            "every choice must have the study's own quantiles, and be a price only if its label "
            "is, or the folds' forecasts would not mean the same. Try the other in its own study."
        )
    return varied


def variants(plan: "Plan") -> list["Plan"]:
    """A study for each choice and each end of a range, and for each mix of the label's."""
    if plan.tune is None:
        return []
    space = {path: _examples(values) for path, values in plan.tune.space.items()}
    found = [_with(plan, space, path, value) for path in space for value in space[path]]
    of_label = {path: space[path] for path in space if section_of(path) == "label"}
    for values in islice(product(*of_label.values()), MOST_TRIALS if of_label else 0):
        with suppress(InputError):  # Such a mix fails as a trial, which the report shows.
            found.append(vary(plan, dict(zip(of_label, values, strict=True))))
    return found


def distinct_features(plans: Iterable["Plan"]) -> tuple[Feature, ...]:
    return tuple({identity(step): step for plan in plans for step in plan.features}.values())


def anchored(tune: Tune, context: Any) -> Tune:
    """With the `python` features among its choices looked for beside the study file."""

    def anchor(value: Any) -> Any:
        if isinstance(value, dict) and value.get("kind") == "python":
            return Python.model_validate(value, context=context)
        if isinstance(value, dict) and value.get("kind") == "rank":
            return {key: anchor(option) for key, option in value.items()}
        return type(value)(map(anchor, value)) if isinstance(value, list | tuple) else value

    return tune.model_copy(update={"space": {p: anchor(v) for p, v in tune.space.items()}})


def _examples(values: tuple[Any, ...] | Range) -> tuple[Any, ...]:
    if not isinstance(values, Range):
        return values
    if values.whole:
        return values.low, values.high
    # The one between shows up an option that takes only whole numbers.
    return values.low, values.low + (values.high - values.low) / 2**0.5, values.high


def _with(plan: "Plan", space: dict[str, tuple[Any, ...]], path: str, value: Any) -> "Plan":
    """A value may be valid only beside others that are tuned, as a least length is."""
    for end in (0, -1):
        with suppress(InputError):
            return vary(plan, {other: space[other][end] for other in space} | {path: value})
    try:
        return vary(plan, {path: value})
    except InputError as error:
        raise InputError(f"tune.space: '{path}' cannot be {as_text(value)}: {error}") from error
