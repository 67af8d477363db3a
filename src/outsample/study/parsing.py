"""YAML of a bounded size, without the readings that would change a study in silence."""

import re
from itertools import chain
from typing import Any, NamedTuple

import yaml

from outsample.core.errors import InputError


class _Size(NamedTuple):
    values: int
    characters: int
    levels: int


LARGEST = _Size(values=100_000, characters=1_000_000, levels=32)


class _Loader(yaml.SafeLoader):
    """Sizes are counted as it reads, since a few aliases can stand for billions of values."""

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self._depth = 0
        self._sizes: dict[yaml.Node, _Size] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        mark = event.start_mark
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            raise _refusal("a study takes no tags; remove the word that starts with '!'", mark)
        _check_size(_Size(len(self._sizes), 0, self._depth), mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        assert node is not None
        if not isinstance(event, yaml.AliasEvent):
            self._sizes[node] = self._measured(node)
            _check_size(self._sizes[node], mark)
        elif node not in self._sizes:
            raise _refusal("an alias is inside what it stands for; move it out", mark)
        return node

    def _measured(self, node: yaml.Node) -> _Size:
        if isinstance(node, yaml.ScalarNode):
            _check_text(node)
            return _Size(1, len(node.value), 0)
        parts = node.value
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
            parts = chain.from_iterable(parts)
        sizes = (self._sizes[part] for part in parts)
        values, characters, levels = zip(_Size(1, 0, 0), *sizes, strict=True)
        return _Size(sum(values), sum(characters), 1 + max(levels))

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, OverflowError) as error:  # such as the date 2024-02-30
            cause = str(error).partition(":")[0]
            raise _refusal(f"'{node.value[:40]}': {cause}", node.start_mark) from error

    def construct_number(self, node: yaml.ScalarNode) -> float | str:
        """The symbol 000001 is not octal, and the time 16:00 is not 960."""
        if re.match(r"[-+]?0[^.]|.*:", node.value):
            return str(node.value)
        whole = node.tag.endswith("int")
        return self.construct_yaml_int(node) if whole else self.construct_yaml_float(node)

    def construct_flag(self, node: yaml.ScalarNode) -> bool | str:
        """ON and NO are symbols too. A field that wants a flag still reads them as one."""
        return {"true": True, "false": False}.get(node.value.lower(), str(node.value))


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_flag)


def parse_yaml(text: str | bytes, where: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = _unseen_cause(error)
        raise InputError(f"{where}{line}: not valid YAML: {error.problem}.{hint}") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{where}: not valid YAML in UTF-8: {error}") from error


def _unseen_cause(error: yaml.MarkedYAMLError) -> str:
    """Blanks that look like spaces in an editor, and that YAML does not take for them."""
    if "'\\t'" in str(error.problem):
        return " Indent with spaces, not tabs."
    text = (error.problem_mark and error.problem_mark.buffer) or ""
    before, found, _ = text.partition("\N{NO-BREAK SPACE}")
    line = before.count("\n") + 1
    return f" Line {line} has a no-break space: type a plain one there." if found else ""


def _check_size(size: _Size, mark: Any) -> None:
    for name, found, most in zip(size._fields, size, LARGEST, strict=True):
        if found > most:
            problem = f"with any aliases written out, it passes the limit of {most:,} {name}"
            raise _refusal(f"{problem}; use fewer", mark)


def _check_text(node: yaml.ScalarNode) -> None:
    if re.search(r"[\0\ud800-\udfff]", node.value):
        raise _refusal("an escape stands for no character; write the text itself", node.start_mark)


def _check_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _refusal("a key is in brackets; write a name there", key.start_mark)
        if key.value in seen:
            raise _refusal(f"'{key.value}' is given twice; keep one", key.start_mark)
        seen.add(key.value)


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
