"""Which options may be tuned, and by which score."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

from pydantic_core import PydanticSerializationError

from outsample.core.errors import InputError
from outsample.core.scores import LOSSES, TradingScore
from outsample.search.space import as_text
from outsample.search.tuning import Tune
from outsample.study.pairs import suited_scores
from outsample.study.places import section_of
from outsample.study.variants import variants

if TYPE_CHECKING:
    from outsample.study.schema import Plan

VARIED = ("features", "transforms", "label", "model", "select", "weights", "rule")
FIXED = {
    "data": "every trial must see the same bars",
    "split": "the test rows must not depend on what is chosen",
    "backtest": "costs are not ours to choose, and all folds trade one account with its stops",
    "seed": "the best seed is only the luckiest",
}


def objective_of(plan: "Plan", tune: Tune) -> str:
    """The score that was asked for, or else one that is fair to what is varied."""
    sections, classes = set(map(section_of, tune.space)), plan.label.classes
    if tune.objective or "rule" in sections:
        return tune.objective or "sharpe"
    if "label" in sections:
        return "auc" if classes else "correlation"
    return "log_loss" if classes else "rmse"


def check_tuning(plan: "Plan", tune: Tune) -> None:
    for path in tune.space:
        if problem := next(_faults(path, tune), None):
            raise InputError(f"tune.space: '{path}' cannot be tuned: {problem}")
    objective, sections = objective_of(plan, tune), set(map(section_of, tune.space))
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
    variants(plan)  # Each choice must make a study.


def _faults(path: str, tune: Tune) -> Iterator[str]:
    if (section := section_of(path)) in FIXED:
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
