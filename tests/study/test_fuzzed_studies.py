"""Whatever is typed, loading gives a study that can be stored, or an `InputError`."""

from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from fuzzing import any_change, as_yaml, mistyped, rearranged

from outsample import InputError, Study
from outsample.study.loading import EXAMPLES, to_yaml
from outsample.study.parsing import parse_yaml

TRIES = 60
FILE = Path("fuzzed.yaml")


def of_text(text, random):
    FILE.write_text(mistyped(text, random), encoding="utf-8")
    return Study.load(FILE)


def of_structure(text, random):
    FILE.write_text(as_yaml(rearranged(parse_yaml(text, ""), random)), encoding="utf-8")
    return Study.load(FILE)


def of_change(text, random):
    FILE.write_text(text, encoding="utf-8")
    path, value = any_change(parse_yaml(text, ""), random)
    return Study.load(FILE, changes={path: parse_yaml(value, "--set")})


@pytest.mark.parametrize("fuzzed", [of_text, of_structure, of_change])
@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_study_or_a_clear_error(example, fuzzed):
    text = as_yaml(parse_yaml(example.read_bytes(), example))
    random, loaded = Random(example.stem), []
    for _ in range(TRIES):
        with suppress(InputError):
            loaded.append(fuzzed(text, random))
    assert 0 < len(loaded) < TRIES
    for stored in map(to_yaml, loaded[:3]):
        FILE.write_text(stored, encoding="utf-8")
        assert to_yaml(Study.load(FILE)) == stored
