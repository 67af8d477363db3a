"""Pydantic's schema of a study, with each option's docstring and default."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from outsample.core.step import Step

Schema = dict[str, Any]


def described_schema() -> Schema:
    """Made in a new process, since docstrings are read, slowly, only as a class is defined."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_describe).result()


def parts(schema: Any) -> Iterator[Schema]:
    """Every mapping in `schema`, the innermost first."""
    if isinstance(schema, dict | list):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from parts(inner)
    if isinstance(schema, dict):
        yield schema


def name_of(reference: str) -> str:
    return reference.removeprefix("#/$defs/")


def _describe() -> Schema:
    Step.model_config["use_attribute_docstrings"] = True
    from outsample.study.loading import ORDER
    from outsample.study.schema import Plan

    schema = Plan.model_json_schema(schema_generator=_Generator)
    return schema | {"properties": dict.fromkeys(ORDER) | schema["properties"]}


class _Generator(GenerateJsonSchema):
    def get_default_value(self, schema: Any) -> Any:
        if (factory := schema.get("default_factory")) is None:
            return _as_written(super().get_default_value(schema))
        return _as_written(factory({}) if schema.get("default_factory_takes_data") else factory())

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        """Kinds stay in the order of their union."""
        return value


def _as_written(value: Any) -> Any:
    if isinstance(value, Step):
        kind = value.model_dump(include={"kind"})
        return kind | value.model_dump(mode="json", exclude_defaults=True)
    return [_as_written(each) for each in value] if isinstance(value, tuple) else value
