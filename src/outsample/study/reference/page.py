"""The study reference, as Markdown."""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from outsample.study.reference.described import Schema, name_of, parts

OPENING = """\
# Study reference

Every option of a [study](study.md). Steps have [short forms](study.md#short-forms), and further
[limits](limits.md) apply. `make docs` writes this page from the code's docstrings.
"""
WORDS = {
    "integer": "integer",
    "number": "number",
    "string": "text",
    "boolean": "`true`, `false`",
    "null": "`null`",
    "path": "path",
    "date": "date",
    "date-time": "time",
}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
FEWEST_SHARED = 4  # options that are named, and not repeated, where an earlier kind has them too


def reference_page(described: Schema) -> str:
    return "\n".join(_Page(described).blocks()).rstrip()


class _Page:
    def __init__(self, study: Schema) -> None:
        self.study, self.steps = study, study["$defs"]
        self.headings: dict[str, str] = {}
        self._place(study, "")

    def blocks(self) -> Iterator[str]:
        yield OPENING
        yield self._table(self.study, _options(self.study))
        shown: list[str] = []
        for section in self.study["properties"]:
            names = [n for n, h in self.headings.items() if re.split("[.:]", h)[0] == section]
            if names:
                yield f"## {section}\n"
            for name in names:
                if self.headings[name] != section:
                    yield f"### {self.headings[name]}\n"
                yield from self._step(self.steps[name], shown)
                shown.append(name)

    def _place(self, step: Schema, prefix: str) -> None:
        """Name each step below this one after the shortest path to it."""
        found = {}
        for key, option in _options(step).items():
            for name in (name_of(part["$ref"]) for part in parts(option) if "$ref" in part):
                if name not in self.headings:
                    kind = _kind(self.steps[name])
                    self.headings[name] = f"{prefix}{key}: {kind}" if kind else prefix + key
                    found[name] = f"{prefix}{key}."
        for name, path in found.items():
            self._place(self.steps[name], path)

    def _step(self, step: Schema, earlier: list[str]) -> Iterator[str]:
        yield step["description"] + "\n"
        options = _options(step)
        alike = {
            name: [
                key for key, its in _options(self.steps[name]).items() if options.get(key) == its
            ]
            for name in earlier
        }
        nearest = max(alike, key=lambda name: len(alike[name]), default="")
        if len(shared := alike.get(nearest, [])) >= FEWEST_SHARED:
            yield f"As for {self._link(nearest)}: {', '.join(f'`{key}`' for key in shared)}.\n"
            options = {key: option for key, option in options.items() if key not in shared}
        if options:
            yield self._table(step, options)

    def _table(self, step: Schema, options: Schema) -> str:
        rows = ["| Option | Type | Default | Meaning |", "|---|---|---|---|"]
        for key, option in options.items():
            default = "required" if key in step.get("required", ()) else _code(option["default"])
            cells = (f"`{key}`", self._type(option), default, option["description"])
            texts = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
            rows.append(f"| {' | '.join(texts)} |")
        return "\n".join(rows) + "\n"

    def _type(self, option: Schema) -> str:
        if "$ref" in option:
            return self._link(name_of(option["$ref"]))
        if forms := option.get("anyOf") or option.get("oneOf"):
            return ", ".join(map(self._type, forms))
        if "enum" in option or "const" in option:
            return ", ".join(f"`{value}`" for value in option.get("enum") or [option["const"]])
        if "type" not in option:
            return "any"
        if option["type"] in ("array", "object"):
            whole = "list" if option["type"] == "array" else "mapping"
            inner = option.get("items") or option.get("additionalProperties")
            return f"{whole} of ({self._type(inner)})" if isinstance(inner, dict) else whole
        bounds = [f"{sign} {option[key]:,}" for key, sign in BOUNDS.items() if key in option]
        return f"{WORDS[option.get('format') or option['type']]} {' and '.join(bounds)}".strip()

    def _link(self, name: str) -> str:
        heading = self.headings[name]
        anchor = re.sub("[.:]", "", heading).replace(" ", "-")
        return f"[`{_kind(self.steps[name]) or heading}`](#{anchor})"


def _options(step: Schema) -> Schema:
    return {key: option for key, option in step["properties"].items() if key != "kind"}


def _kind(step: Schema) -> str | None:
    return step["properties"].get("kind", {}).get("const")  # type: ignore[no-any-return]


def _code(value: Any) -> str:
    # Alone, a scalar would be followed by the end of a document.
    listed = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=math.inf)
    return f"`{listed.strip()[1:-1]}`"
