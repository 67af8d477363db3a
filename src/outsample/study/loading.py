"""Study files to and from YAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from outsample.core.errors import InputError, suggest
from outsample.study.mistakes import describe_mistake
from outsample.study.schema import Plan

EXAMPLES = Path(__file__).parent / "examples"
LARGEST_FILE = 1_000_000
ORDER = ("name", "data", "features", "label", "split", "model", "rule", "backtest")

AnyPlan = TypeVar("AnyPlan", bound=Plan)


class _Loader(yaml.SafeLoader):
    """YAML without the readings that would change a study in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"'{key.value}' is given twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        if isinstance(mapping.get("kind"), str):
            mapping["kind"] = mapping["kind"].lower()
        return mapping

    def construct_whole(self, node: yaml.ScalarNode) -> int | str:
        """The symbol 000001 is not octal, and the time 16:00 is not 960."""
        text = node.value
        return (
            text
            if ":" in text or (text[0] == "0" and text != "0")
            else self.construct_yaml_int(node)
        )

    def construct_flag(self, node: yaml.ScalarNode) -> bool | str:
        """ON and NO are symbols too. A field that wants a flag still reads them as one."""
        return {"true": True, "false": False}.get(node.value.lower(), str(node.value))


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole)
_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_flag)


def parse_yaml(text: str | bytes, where: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid YAML in UTF-8: {error}") from error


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
    for section, key in {"data": "path", **dict.fromkeys(ORDER[3:7], "kind")}.items():
        if isinstance(document.get(section), str):
            document[section] = {key: document[section]}
    if data is not None:
        old = document.get("data")
        replaced = ("path", "source", "start", "end")
        kept = {k: v for k, v in old.items() if k not in replaced} if isinstance(old, dict) else {}
        document["data"] = kept | {"path": Path(data).expanduser().absolute()}
    for dotted, value in changes.items():
        set_option(document, dotted, value)
    # A heading with nothing under it means the defaults.
    document = {"name": path.stem} | {k: v for k, v in document.items() if v is not None}
    folder = Path() if path.parent == EXAMPLES else path.parent
    try:
        return cls.model_validate(document, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{path}: {describe_mistake(error, document)}") from error


def set_option(document: Any, dotted: str, value: Any) -> None:
    """Set `a.b` or `features.0.period` in a study's plain form."""
    # The keys of a search space have dots of their own.
    *parents, last = dotted.split(".", 2 if dotted.startswith("tune.space.") else -1)
    try:
        for key in parents:
            if isinstance(document, dict) and document.get(key) is None:
                document[key] = {}
            document = document[int(key) if isinstance(document, list) else key]
        document[int(last) if isinstance(document, list) else last] = value
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(
            f"Cannot set '{dotted}': the study has no such place. Lists count from 0, "
            "as in features.0.period."
        ) from error


def to_yaml(plan: Plan) -> str:
    """The study with every default filled in."""
    document = plan.model_dump(mode="json")
    ordered = {key: document[key] for key in ORDER} | document
    return yaml.safe_dump(ordered, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _find(source: str | Path) -> Path:
    examples = {path.stem: path for path in sorted(EXAMPLES.glob("*.yaml"))}
    path = Path(source).expanduser()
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
