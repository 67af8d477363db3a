"""The base of every section of a study."""

from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from outsample.core.errors import suggest
from outsample.core.files import expanded


class Step(BaseModel):
    """One class is a step's YAML schema, its Python API and its reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields)}")
        return given

    @model_validator(mode="before")
    @classmethod
    def _refuse_truth_for_numbers(cls, given: Any) -> Any:
        """Pydantic would read `true` as 1, and YAML reads `yes` and `on` as `true`."""
        for key, value in given.items() if isinstance(given, dict) else ():
            values = value if isinstance(value, list | tuple) else [value]
            if key in cls.model_fields and any(isinstance(each, bool) for each in values):
                types = _types_in(cls.model_fields[key].annotation)
                if (int in types or float in types) and bool not in types:
                    raise ValueError(f"'{key}' takes a number, not true or false.")
        return given


def _types_in(annotation: Any) -> list[Any]:
    return [annotation, *(inner for part in get_args(annotation) for inner in _types_in(part))]


def study_folder(info: ValidationInfo) -> Path:
    """The folder of the study file being loaded, or the current one."""
    return Path((info.context or {}).get("folder", ".")).absolute()


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    return study_folder(info) / expanded(path)


# Made absolute on loading, so that a run's copy of the study works from any folder.
StudyPath = Annotated[Path, AfterValidator(_beside_study)]
