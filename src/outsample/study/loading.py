"""Study files to and from YAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from outsample.core.errors import InputError, suggest
from outsample.core.files import expanded
from outsample.study.mistakes import describe_mistake
from outsample.study.parsing import parse_yaml
from outsample.study.places import with_option
from outsample.study.schema import Plan

EXAMPLES = Path(__file__).parent / "examples"
LARGEST_FILE = 1_000_000
ORDER = ("name", "data", "features", "label", "split", "model", "rule", "backtest")
SHORT_FOR = {"data": "path"} | dict.fromkeys(("label", "split", "model", "rule", "select"), "kind")

AnyPlan = TypeVar("AnyPlan", bound=Plan)


def load_plan(
    cls: type[AnyPlan], source: str | Path, data: str | Path | None, changes: Mapping[str, Any]
) -> AnyPlan:
    """Read a study file or a packaged example, with other data and changes by dotted path."""
    path = _find(source)
    document = parse_yaml(path.read_bytes(), path)
    if not isinstance(document, dict):
        raise InputError(
            f"{path} is not a study: it needs a line such as 'data: {{path: prices.csv}}'. "
            "To start from a price file, use 'outsample init FILE'."
        )
    document = _spelt_out(document)
    if data is not None:
        old = document.get("data")
        replaced = ("path", "source", "start", "end")
        kept = {k: v for k, v in old.items() if k not in replaced} if isinstance(old, dict) else {}
        document["data"] = kept | {"path": expanded(data).absolute()}
    for dotted, value in changes.items():
        try:
            document = _spelt_out(with_option(document, dotted, value))
        except InputError as error:
            raise InputError(f"Cannot set '{dotted}': {error}") from error
    # A heading with nothing under it means the defaults.
    document = {"name": path.stem} | {k: v for k, v in document.items() if v is not None}
    folder = Path() if path.parent == EXAMPLES else path.parent
    try:
        return cls.model_validate(_lower_kinds(document), context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{path}: {describe_mistake(error, document)}") from error


def to_yaml(plan: Plan) -> str:
    """The study with every default filled in."""
    document = plan.model_dump(mode="json")
    ordered = {key: document[key] for key in ORDER} | document
    return yaml.safe_dump(ordered, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _spelt_out(document: dict[str, Any]) -> dict[str, Any]:
    """`model: linear` becomes `model: {kind: linear}`, in which an option can be set."""
    short = {key: document[key] for key in SHORT_FOR if isinstance(document.get(key), str)}
    return document | {key: {SHORT_FOR[key]: text} for key, text in short.items()}


def _lower_kinds(part: Any) -> Any:
    """A kind may be in any letter case. One among `params` is not ours, and stays as it is."""
    if isinstance(part, list):
        return list(map(_lower_kinds, part))
    if not isinstance(part, dict):
        return part
    inner = {k: v if str(k).endswith("params") else _lower_kinds(v) for k, v in part.items()}
    return inner | {"kind": kind.lower()} if isinstance(kind := part.get("kind"), str) else inner


def _find(source: str | Path) -> Path:
    examples = {path.stem: path for path in sorted(EXAMPLES.glob("*.yaml"))}
    path = expanded(source)
    if not path.is_file():
        if str(source) in examples:
            return examples[str(source)]
        near = [*examples, *map(str, sorted(path.parent.glob("*.y*ml")))]
        advice = suggest(str(source), near) if near else "'outsample init FILE' writes one."
        raise InputError(f"There is no study file or example '{source}'. {advice}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(
            f"{path} is too large for a study file, whose limit is 1 MB. "
            "To start from a price file, use 'outsample init FILE'."
        )
    return path
