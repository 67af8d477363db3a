"""Telling steps apart. A `repr` cannot: it shortens arrays, and tells 5 from 5.0."""

from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel


def identity(value: Any) -> str:
    """The same in every process for plain data. Any other object stands for itself alone, and so
    must be kept for as long as its identity is."""
    if isinstance(value, BaseModel):
        fields = {
            name: float(own) if field.annotation is float else own
            for name, field in type(value).model_fields.items()
            if field.repr
            for own in [getattr(value, name)]
        }
        return type(value).__name__ + identity(fields)
    if isinstance(value, dict):
        return identity([*value.items()]).join("{}")
    if isinstance(value, list | tuple):
        return ",".join(map(identity, value)).join("()")
    plain = isinstance(value, str | bytes | int | float | date | Path | None)
    return repr(value) if plain else f"<{id(value)}>"
