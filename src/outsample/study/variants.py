"""A study with some of its options changed, as tuning tries it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import TYPE_CHECKING, Any, get_args

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from outsample.core.errors import InputError, suggest
from outsample.core.scores import LOSSES, TradingScore
from outsample.core.step import Step
from outsample.features import Feature, Python
from outsample.models import Given
from outsample.search.space import MOST_TRIALS, Range, Settings, as_text
from outsample.search.tuning import Tune
from outsample.study.mistakes import describe_mistake
from outsample.study.pairs import suited_scores

if TYPE_CHECKING:
    from outsample.study.schema import Plan

VARIED = ("features", "transforms", "label", "model", "select", "weights", "rule")
FIXED = {
    "data": "every trial must see the same bars",
    "split": "the test rows must not depend on what is chosen",
    "backtest": "costs are not ours to choose, and all folds trade one account with its stops",
    "seed": "the best seed is only the luckiest",
}


def vary(plan: "Plan", settings: Settings) -> "Plan":
    """The study with these options, checked like any other, and with nothing left to tune."""
    document = dict(plan) | {"tune": None}
    for path, value in settings.items():
        document = _changed(document, path.split("."), value)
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
    of_label = {path: space[path] for path in space if _section(path) == "label"}
    for values in islice(product(*of_label.values()), MOST_TRIALS if of_label else 0):
        with suppress(InputError):  # Such a mix fails as a trial, which the report shows.
            found.append(vary(plan, dict(zip(of_label, values, strict=True))))
    return found


def distinct_features(plans: Iterable["Plan"]) -> tuple[Feature, ...]:
    return tuple({repr(step): step for plan in plans for step in plan.features}.values())


def anchored(tune: Tune, context: Any) -> Tune:
    """With the `python` features among its choices looked for beside the study file."""

    def anchor(value: Any) -> Any:
        if isinstance(value, dict) and value.get("kind") == "python":
            return Python.model_validate(value, context=context)
        if isinstance(value, dict) and value.get("kind") == "rank":
            return {key: anchor(option) for key, option in value.items()}
        return type(value)(map(anchor, value)) if isinstance(value, list | tuple) else value

    return tune.model_copy(update={"space": {p: anchor(v) for p, v in tune.space.items()}})


def objective_of(plan: "Plan", tune: Tune) -> str:
    """The score that was asked for, or else one that is fair to what is varied."""
    sections, classes = set(map(_section, tune.space)), plan.label.classes
    if tune.objective or "rule" in sections:
        return tune.objective or "sharpe"
    if "label" in sections:
        return "auc" if classes else "correlation"
    return "log_loss" if classes else "rmse"


def check_tuning(plan: "Plan", tune: Tune) -> None:
    for path in tune.space:
        if problem := next(_faults(path, tune), None):
            raise InputError(f"tune.space: '{path}' cannot be tuned: {problem}")
    objective, sections = objective_of(plan, tune), set(map(_section, tune.space))
    suited = suited_scores(plan)
    if "rule" in sections:
        suited, why = get_args(TradingScore), "cannot tell one rule from another"
    elif "label" in sections and objective in ("rmse", "mae", "pinball"):
        suited = tuple(name for name in suited if name not in LOSSES)
        why = "would favour whichever label moves least"
    else:
        why = f"does not suit label '{plan.label.kind}'"
    if objective not in suited:
        raise InputError(f"tune.objective: '{objective}' {why}. Use one of {', '.join(suited)}.")
    variants(plan)


def _section(path: str) -> str:
    return path.partition(".")[0]


def _faults(path: str, tune: Tune) -> Iterator[str]:
    if (section := _section(path)) in FIXED:
        yield f"{FIXED[section]}. Remove it."
    if section not in VARIED:
        yield f"a path starts with one of {', '.join(VARIED)}."
    if path.endswith(".kind"):
        yield f"each kind has its own options. List whole steps under '{path[:-5]}' instead."
    for other in tune.space:
        if path.startswith(f"{other}."):
            yield f"it is part of '{other}', which is tuned too. Keep one of them."
    try:
        as_text(tune.space[path])
    except PydanticSerializationError:
        yield "a choice could not be written to a study file. List whole steps instead."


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


def _changed(part: Any, keys: list[str], value: Any) -> Any:
    """A copy of `part` in which only the steps along the path are opened."""
    if not keys:
        return value
    key, *rest = keys
    if isinstance(part, Step):
        part = dict(part)
        if key not in part:
            raise InputError(f"there is no option '{key}'. {suggest(key, part)}")
    if isinstance(part, dict):
        return part | {key: _changed(part.get(key), rest, value)}
    if isinstance(part, list | tuple) and key in map(str, range(len(part))):
        return [_changed(p, rest, value) if str(n) == key else p for n, p in enumerate(part)]
    raise InputError(
        f"the study has no place '{key}'. Give the step in the study itself; lists count from 0, "
        "as in features.0.period."
    )
