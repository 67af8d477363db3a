"""Options that are given in code are refused as plainly as those of a study file."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from outsample.core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def checked(cls: type[Model], options: Mapping[str, Any], *place: str) -> Model:
    """`cls` with these options, or an `InputError` that names `place` and the first bad one."""
    try:
        return cls.model_validate(options)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(": ".join([*place, *map(str, fault["loc"][:1]), cause])) from None
