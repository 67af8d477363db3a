"""The limits of `docs/limits.md`: one past each is refused, in little memory."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from markets import of_closes

from outsample import InputError, Study

SPARE_MEMORY = 300_000_000
LOAD_UNDER_CAP = f"""
import json, resource, sys
import psutil, talib
from outsample import InputError, Study

cap = psutil.Process().memory_info().data + {SPARE_MEMORY}
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in sys.argv[1:]:
    try:
        print(json.dumps(Study.load(path).name))
    except InputError as error:
        print(json.dumps(str(error)))
"""


def listed(item, count):
    return f"[{','.join([item] * count)}]"


def tenfold(first, form, times=9):
    """Each anchor stands for ten of the one before."""
    later = (f"a{n + 1}: &a{n + 1} {form % listed(f'*a{n}', 10)}" for n in range(times))
    return "\n".join([f"a0: &a0 {first}", *later])


def in_params(value):
    return f"features: [{{kind: python, function: 'a:b', params: {{a: {value}}}}}]"


def choices(count):
    shares = {"rounds": 2000, "patience": 2000, "min_data_in_leaf": count - 4000}
    space = ", ".join(f"model.{name}: {listed('1', share)}" for name, share in shares.items())
    return f"tune: {{space: {{{space}}}}}"


# Each limit, and the study that has so many of what it counts.
COUNTED = {
    "levels": (32, lambda n: in_params("[" * (n - 4) + "]" * (n - 4))),
    "features": (1000, lambda n: f"features: {listed('{kind: range}', n)}"),
    "ranked": (1000, lambda n: f"features: [{{kind: rank, of: {listed('{kind: range}', n)}}}]"),
    "columns": (10_000, lambda n: f"features: [{{kind: returns, lags: {[*range(1, n + 1)]}}}]"),
    "transforms": (100, lambda n: f"transforms: {listed('robust', n)}"),
    "weights": (100, lambda n: f"weights: {listed('age', n)}"),
    "series": (1000, lambda n: f"data: {{series: {listed('{path: a.csv}', n)}}}"),
    "whole": (10**9, lambda n: f"features: [{{kind: rank, of: {{kind: returns, lags: [{n}]}}}}]"),
    "horizon": (10**9, lambda n: f"label: {{horizon: {n}}}"),
    "tuned whole": (10**9, lambda n: f"tune: {{space: {{rule.hold: {{low: 1, high: {n}}}}}}}"),
    "window": (100_000, lambda n: f"features: [{{kind: deviation, period: {n}}}]"),
    "ahead": (1000, lambda n: f"features: [{{kind: calendar, ahead: {n}}}]"),
    "scan": (10_000, lambda n: f"label: {{kind: trend_scan, max_length: {n}}}"),
    "price": (1000, lambda n: f"label: {{kind: price, horizon: {n}}}"),
    "beta": (10**6, lambda n: f"label: {{kind: residual_return, window: {n}}}"),
    "folds": (1000, lambda n: f"split: {{folds: {n}}}"),
    "blocks": (1000, lambda n: f"split: {{kind: purged_kfold, folds: {n}}}"),
    "selecting": (20, lambda n: f"select: {{kind: recursive, folds: {n}}}"),
    "rounds": (10**6, lambda n: f"model: {{rounds: {n}}}"),
    "leaves": (131_072, lambda n: f"model: {{num_leaves: {n}}}"),
    "trees": (10_000, lambda n: f"model: {{kind: forest, trees: {n}}}"),
    "trials": (2000, lambda n: f"tune: {{trials: {n}, space: {{rule.hold: [1]}}}}"),
    "options": (100, lambda n: f"{in_params(0)}\ntune: {{space: {{{params_tuned(n)}}}}}"),
    "one's choices": (2000, lambda n: f"tune: {{space: {{rule.hold: {listed('1', n)}}}}}"),
    "choices": (5000, choices),
    "grid": (
        2000,
        lambda n: f"tune: {{search: grid, space: {{rule.hold: {{low: 1, high: {n}}}}}}}",
    ),
}
WIDE_GRID = ", ".join(f"features.0.params.{n}: {{low: 1, high: 1000000000}}" for n in range(3))
TOO_LARGE = {
    "#" * 1_000_001: "1 MB",
    "[" * 500_000: "32 levels",
    "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(5000)): "32 levels",
    in_params(listed("1", 100_000)): "100,000 values",
    tenfold("1", "%s"): "100,000 values",
    tenfold("{a: 1}", "{<<: %s}"): "100,000 values",
    tenfold("x" * 200_000, "%s", times=4): "1,000,000 characters",
    f"features: {listed('{kind: calendar, ahead: 1000}', 1000)}": "10,000",
    "split: {kind: combinatorial, groups: 46}": "1,000 folds",
    "split: {kind: combinatorial, groups: 1000, tested: 500}": "1,000 folds",
    f"tune: {{search: grid, space: {{{WIDE_GRID}}}}}": "2,000",
    "tune: {search: genetic, population: 201, space: {rule.hold: [1]}}": "2,000",
    "backtest: {units: 1e19}": "1e+18",
    "backtest: {cash: 1e-10}": "0.000000001",
}


def params_tuned(count):
    return ", ".join(f"features.0.params.{n}: [1]" for n in range(count))


def written(texts):
    paths = [Path(f"{number}.yaml") for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    return paths


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_passing_a_limit_is_refused_under_a_cap_on_memory():
    cases = TOO_LARGE | {study(most + 1): f"{most:,}" for most, study in COUNTED.values()}
    line = [sys.executable, "-c", LOAD_UNDER_CAP, *written(cases)]
    answers = subprocess.check_output(line, text=True, timeout=300).splitlines()
    for answer, limit in zip(map(json.loads, answers), cases.values(), strict=True):
        assert ".yaml" in answer
        assert limit in answer
        assert len(answer) < 300


@pytest.mark.parametrize(("most", "study"), COUNTED.values(), ids=COUNTED)
def test_reaching_a_limit_is_not(most, study):
    assert Study.load(*written([study(most)])).name == "0"


def test_a_long_path_cannot_nest_a_study():
    with pytest.raises(ValueError, match="limit of 32 levels"):
        Study.load(*written([in_params("{}")]), changes={"features.0.params" + ".a" * 5000: 1})


def test_a_seed_may_be_any_size():
    study = Study(data={"source": {"kind": "simulated", "periods": 500}}, seed=2**70)
    assert study.run().forecasts["forecast"].is_finite().all()


def test_equity_that_overflows_is_refused_and_kept_from_the_ledger():
    bars = of_closes([100, 150] * 1200).with_columns(fade=1 - 2 * (pl.col("close") > 100))
    steps = {"model": {"kind": "given", "column": "fade"}, "rule": "position"}
    with pytest.raises(InputError, match="equity compounds past the largest number"):
        Study(**steps).run(bars)
    assert not Path("runs/ledger.sqlite").exists()
    assert Study(**steps, backtest={"units": 1}).run(bars).summary["backtest"]["total_return"] > 1
    costly = Study(**steps, backtest={"fee_bps": 2200}).run(bars)
    assert "more than can be counted" in " ".join(costly.verdict.reasons)
