"""The architecture page: its layers, and its recipe, followed in a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from manual import DOCS, ROOT, blocks, file_named

USE = """
import json
from outsample import Study
from outsample.study.reference import described_schema, reference_page

study = Study(
    data={"source": {"kind": "simulated", "periods": 1000, "overnight": 0.5}},
    features=[{"kind": "gap", "lag": 2}],
    model="linear",
    tune={"search": "grid", "space": {"features.0.lag": [1, 2]}},
)
relied_on = study.run(jobs=1).table("importance")["feature"].unique().to_list()
print(json.dumps([relied_on, study.audit(), reference_page(described_schema())]))
"""


def apply(diff):
    """Each hunk is one line of context, and one to add after it."""
    header, *lines = (line for line in diff.splitlines(keepends=True) if line != "@@\n")
    text = (file := Path(header.split()[1])).read_text("utf-8")
    for context, added in zip(lines[::2], lines[1::2], strict=True):
        assert text.count(context[1:]) == 1
        text = text.replace(context[1:], context[1:] + added[1:])
    file.write_text(text, "utf-8")


def test_the_layers_are_those_of_the_contract():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    section = (DOCS / "architecture.md").read_text("utf-8").split("## ")[1]
    rows = re.findall(r"^\| `(.*?)` \|", section, re.MULTILINE)
    layers = [row.replace("`, `", " | ") for row in rows]
    assert layers == project["tool"]["importlinter"]["contracts"][0]["layers"]


def test_a_new_feature_runs_tunes_is_audited_and_is_in_the_reference():
    shutil.copytree(ROOT / "src", "src")  # Times are kept, so compiled loops still hold.
    for language, text in blocks(DOCS / "architecture.md"):
        if language == "diff":
            apply(text)
        else:
            file_named(text).write_text(text)

    copy = os.environ | {"PYTHONPATH": str(Path("src").absolute())}
    done = subprocess.run([sys.executable, "-c", USE], env=copy, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    relied_on, leaks, reference = json.loads(done.stdout)
    assert (relied_on, leaks) == (["gap"], [])
    assert "| `lag` | integer > 0 | `1` | How many bars back that close is. |" in reference
