"""Every kind in the schema, and the options with which each runs on a small market."""

from typing import get_args

import polars as pl

from outsample.features import Feature
from outsample.labels import Label
from outsample.models import Model
from outsample.splits import Split
from outsample.trading import Rule
from outsample.transforms import Transform

LISTS = {"features": Feature, "transforms": Transform}
UNIONS = LISTS | {"label": Label, "split": Split, "model": Model, "rule": Rule}
KINDS = {
    section: [step.model_fields["kind"].default for step in get_args(get_args(union)[0])]
    for section, union in UNIONS.items()
}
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
