"""Pydantic's errors, in the words of a study file."""

import reprlib
from typing import Any

from pydantic import ValidationError

from outsample.core.errors import suggest


def describe_mistake(failure: ValidationError, document: Any) -> str:
    """The first mistake in `document`, after its dotted place."""
    error = failure.errors()[0]
    place, given, context = _place(error["loc"], document), error["input"], error.get("ctx", {})
    match error["type"]:
        case "value_error":
            cause = str(context["error"])
        case "union_tag_invalid":
            kinds = context["expected_tags"].replace("'", "").split(", ")
            cause = f"there is no kind '{context['tag']}'. {suggest(context['tag'], kinds)}"
        case "union_tag_not_found":
            cause = "it needs a 'kind'."
        case "missing":
            cause = f"it needs '{error['loc'][-1]}'."
        case "tuple_type":
            cause = f"it should be a list in [brackets], not {reprlib.repr(given)}."
        case "too_long":
            cause = f"the limit is {context['max_length']:,} entries. Use fewer."
        case "less_than_equal":
            cause = f"the limit is {context['le']:,}, and it is {reprlib.repr(given)}. Lower it."
        case _:
            cause = f"{error['msg'].replace('Input', 'it', 1)}, not {reprlib.repr(given)}."
    return f"{place}: {cause}" if place else cause


def _place(location: tuple[int | str, ...], document: Any) -> str:
    """The parts of pydantic's location that the user wrote, without its names for union members."""
    parts = []
    for key in location:
        if (isinstance(document, dict) and key in document) or (
            isinstance(document, list) and isinstance(key, int)
        ):
            parts.append(str(key))
            document = document[key]  # type: ignore[index]
    return ".".join(parts)
