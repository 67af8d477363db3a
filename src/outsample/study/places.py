"""Options by their dotted paths, such as `features.0.period`."""

from typing import Any

from outsample.core.errors import InputError, suggest
from outsample.core.step import Step
from outsample.study.parsing import LARGEST


def section_of(dotted: str) -> str:
    return dotted.partition(".")[0]


def with_option(study: Any, dotted: str, value: Any) -> Any:
    """A copy in which only the steps along the path are opened, as dicts.

    Nothing is changed in place, since two places may share one list through an alias.
    """
    # The keys of a search space have dots of their own.
    keys = dotted.split(".", 2 if dotted.startswith("tune.space.") else -1)
    if len(keys) > LARGEST.levels:
        raise InputError(f"the path is past the limit of {LARGEST.levels} levels. Shorten it.")
    return _changed(study, keys, value)


def _changed(part: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(part, Step):
        if key not in (options := dict(part)):
            raise InputError(f"there is no option '{key}'. {suggest(key, options)}")
        return options | {key: _changed(options[key], rest, value)}
    if isinstance(part, dict):
        inner = {} if part.get(key) is None else part[key]
        return part | {key: _changed(inner, rest, value)}
    if isinstance(part, list | tuple) and key in map(str, range(len(part))):
        return [_changed(p, rest, value) if str(n) == key else p for n, p in enumerate(part)]
    raise InputError(
        f"the study has no place '{key}'. Give the step in the study itself; lists count from 0, "
        "as in features.0.period."
    )
