"""Studies as they might be mistyped: seeded changes to their text and to their structure."""

from copy import deepcopy
from datetime import date
from typing import get_args

import yaml
from kinds import KINDS, UNIONS

from outsample import Study
from outsample.data import Data, Simulated
from outsample.search.tuning import Tune
from outsample.trading import Backtest

STEPS = [step for union in UNIONS.values() for step in get_args(get_args(union)[0])]
KEYS = sorted(
    {key for s in (*STEPS, Study, Data, Simulated, Tune, Backtest) for key in s.model_fields}
)
VALUES = [
    *(None, True, 0, 1, -1, 2, 3, 10**9, 2**63, 10**400, 0.5, -0.0, 1e-320, 1e308),
    *(float("nan"), float("inf"), date(2020, 2, 29), date.min, date.max),
    *("", " ", "a", "1", "1d", "close", "a:b", "~old/a.csv", "é\x1b[2J", "x" * 300, "{", "%s"),
    *([], [[]], [None], [0], [1, 2], ["a"], [{}], {}, {"a": 1}, {1: 2}, {None: None}),
    *({"kind": 1}, {"kind": []}, {"low": 1, "high": 5}, {"low": 0.1, "high": "a"}),
    *(form for kinds in KINDS.values() for kind in kinds for form in (kind, {"kind": kind})),
]
SCRAPS = [
    *"[]{}:,-?#&*!|>'\"%@`~=\t\n\r \0\ufeff\u2028\u00a0",
    *("&a ", "*a", "<<: ", "<<: *a\n", "? ", "---\n", "...\n", "%YAML 9.9\n", "!!int ", "!!set "),
    *("0x", "0b_", "1:30", "._", "1e", "9" * 5000, "2024-02-30", "2024-01-01 25:00:00 +99"),
    *('"\\0"', '"\\ud800"', '"\\UFFFFFFFF"'),
]


def mistyped(text, random):
    for _ in range(random.randint(1, 3)):
        first = random.randrange(len(text) + 1)
        copied = text[(start := random.randrange(len(text) + 1)) : start + random.randrange(40)]
        put = random.choice(["", copied, random.choice(SCRAPS), random.choice(SCRAPS)])
        text = text[:first] + put + text[first + random.choice([0, 0, 1, 5]) :]
    return text


def rearranged(document, random):
    """With a value replaced, added, removed or moved, once or twice."""
    document = deepcopy(document)
    for _ in range(random.randint(1, 2)):
        holders = [(holder, key) for _, holder, key in places(document)]
        (holder, key), (other, its) = random.choices(holders, k=2)
        match random.randrange(6):
            case 0:
                del holder[key]
            case 1:
                holder[key] = deepcopy(other[its])
            case 2 if isinstance(holder, dict):
                holder[random.choice(KEYS)] = any_value(random)
            case _:
                holder[key] = any_value(random)
    return document


def any_value(random):
    return deepcopy(random.choice(VALUES[: random.choice([14, 46, None])]))


def any_change(document, random):
    """The two sides of a `--set`."""
    path = random.choice([path for path, _, _ in places(document)])
    path = random.choice([path, path, f"{path}.{random.choice(KEYS)}", mistyped(path, random)])
    text = as_yaml(any_value(random))
    return path, random.choice([text, text, mistyped(text, random)])


def places(part, above=""):
    """The dotted path of each value, what holds it, and its key there."""
    if isinstance(part, dict | list):
        for key in part if isinstance(part, dict) else range(len(part)):
            yield f"{above}{key}", part, key
            yield from places(part[key], f"{above}{key}.")


def as_yaml(value):
    return yaml.safe_dump(value, sort_keys=False, default_flow_style=None)
