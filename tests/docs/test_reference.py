import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator
from manual import DOCS, PAGES, blocks

from outsample import InputError, Study
from outsample.study.loading import EXAMPLES, to_yaml
from outsample.study.reference import described_schema, editor_schema, reference_page
from outsample.study.starter import demo_prices, write_starter


@pytest.fixture(scope="module")
def described():
    return described_schema()


@pytest.fixture(scope="module")
def mistakes(described):
    """What an editor would mark in a study. It reads dates as text."""
    schema = editor_schema(described)
    Draft7Validator.check_schema(schema)

    def find(text):
        study = json.loads(json.dumps(yaml.safe_load(text), default=str))
        return [error.message for error in Draft7Validator(schema).iter_errors(study)]

    return find


def load(text):
    Path("study.yaml").write_text(text)
    return Study.load("study.yaml")


def test_every_step_and_option_has_a_docstring(described):
    for step in (described, *described["$defs"].values()):
        options = {key: option for key, option in step["properties"].items() if key != "kind"}
        bare = [key for key, part in {"": step, **options}.items() if "description" not in part]
        assert bare == [], step["title"]


def test_the_generated_files_are_up_to_date(described):
    page, schema = (
        (DOCS / name).read_text("utf-8") for name in ("reference.md", "study.schema.json")
    )
    current = (
        page == reference_page(described) + "\n",
        json.loads(schema) == editor_schema(described),
    )
    assert all(current), "run `make docs`"


def test_docstrings_are_read_only_for_the_reference(described):
    assert described["properties"]["seed"]["description"] == "Seeds every fit."
    assert Study.model_fields["seed"].description is None


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_an_example_is_valid_as_written_and_as_a_run_stores_it(example, mistakes):
    assert mistakes(example.read_text("utf-8")) == []
    assert mistakes(to_yaml(Study.load(example))) == []


def test_the_starter_and_the_manuals_studies_are_valid(mistakes):
    write_starter(demo_prices(), starter := Path("study.yaml"))
    shown = [text for page in PAGES for language, text in blocks(page) if language == "yaml"]
    for text in (starter.read_text("utf-8"), *shown):
        assert mistakes(text) == [], text


@pytest.mark.parametrize(
    "text",
    [
        "data: prices.csv",
        "data: {path: a.csv, symbol: 600519, start: 2024-01-31 09:30}",
        "{model: linear, label: direction, split: holdout, rule: periodic, select: recursive}",
        "{model: {rounds: 5}, label: {horizon: 3}, split: {folds: 2}, rule: {hold: 2}}",
        "{weights: age, transforms: {kind: robust}}",
        "{weights: [uniqueness, {kind: age}], transforms: [difference]}",
        "features: [{kind: rank, of: {kind: returns}}]",
        "tune: {space: {model.rounds: [5, 9]}, split: holdout}",
        "tune: {space: {model.rounds: {low: 5, high: 9}}, split: {folds: 2}}",
        "features:\nbacktest:\n",
    ],
)
def test_a_short_form_suits_both_the_loader_and_editors(text, mistakes):
    load(text)
    assert mistakes(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "modle: linear",
        "model: lienar",
        "model: given",
        "model: {penalty: 1}",
        "model: {kind: linear, rounds: 5}",
        "label: {horizon: 0}",
        "features: [returns]",
        "features: [{lags: [1]}]",
        "features: [{kind: indicator}]",
        "weights: [{oldest: 0.5}]",
        "data: {source: {periods: 100}}",
        "backtest: {fee_bps: -1}",
        "tune: {space: {model.rounds: [5, 9]}, split: combinatorial}",
    ],
)
def test_a_mistake_is_one_to_both(text, mistakes):
    with pytest.raises(InputError):
        load(text)
    assert mistakes(text)
