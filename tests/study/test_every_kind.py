"""The audit, over every kind in the schema. A new kind is tested with no change here, unless it
has options with no default: then it fails until `NEEDS` gives them."""

from typing import get_args

import polars as pl
import pytest
from markets import simulated

from outsample import Study
from outsample.features import Feature
from outsample.labels import Label
from outsample.models import Model
from outsample.splits import Split
from outsample.trading import Rule
from outsample.transforms import Transform

LISTS = {"features": Feature, "transforms": Transform}
UNIONS = LISTS | {"label": Label, "split": Split, "model": Model, "rule": Rule}
KINDS = [
    (section, step.model_fields["kind"].default)
    for section, union in UNIONS.items()
    for step in get_args(get_args(union)[0])
]
QUICK = {"window": 6, "hidden": 4, "steps": 3}
NEEDS = {
    "cross_asset": {"lags": [3, 10]},
    "calendar": {"parts": ["weekday", "day"], "ahead": 3},
    "residual_return": {"horizon": 3, "window": 10},
    "column": {"name": "signal", "horizon": 3, "window": 10, "hedged": True},
    "indicator": {"name": "ema", "period": 10},
    "columns": {"names": ["signal"]},
    "python": {"function": lambda bars: pl.col("close").ewm_mean(span=5)},
    "sklearn": {"estimator": "sklearn.linear_model.SGDRegressor"},
    "given": {"column": "signal"},
    "lstm": QUICK | {"quantiles": [0.1, 0.9]},
    "attention_lstm": QUICK,
    "tft": QUICK | {"scale": "window"},
    "sequence_lstm": QUICK | {"sampling": "even"},
}
WANDERING = [
    {"kind": "returns"},
    {"kind": "columns", "names": ["close"]},
    {"kind": "cross_asset", "lags": [3, 100]},
]
# What the rest of the study must be for a kind to make sense.
BESIDE = {
    "outside": {"data": {"series": [{"path": "other.csv"}]}},
    "sequence_lstm": {"label": {"kind": "price", "horizon": 3}},
    "difference": {"features": WANDERING},
    "min_max": {"features": WANDERING},
    "robust": {"features": WANDERING},
    "quantile": {"model": {"kind": "lstm", "quantiles": [0.4, 0.6]} | QUICK},
    "position": {"label": "direction"},
}


@pytest.mark.parametrize(("section", "kind"), KINDS)
def test_no_kind_looks_ahead(section, kind):
    simulated(500, seed=9).write_csv("other.csv")
    step = {"kind": kind} | NEEDS.get(kind, {})
    steps = {"model": "linear", "backtest": {"fee_bps": 0.1, "stop_loss": 0.02}}
    steps |= BESIDE.get(kind, {}) | {section: [step] if section in LISTS else step}
    assert Study(**steps).audit(simulated(500, symbols=2, gaps=0.03, edge=2)) == []


def test_resampled_and_filled_bars_do_not_look_ahead():
    source = {"kind": "simulated", "periods": 6000, "every": "10m", "gaps": 0.6, "symbols": 2}
    assert Study(data={"source": source, "every": "1h", "fill": 3}, model="linear").audit() == []
