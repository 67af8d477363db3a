"""The audit, over every kind in the schema. A new kind is tested with no change here, unless it
has options with no default: then it fails until `NEEDS` in `tests/kinds.py` gives them."""

import pytest
from kinds import KINDS, LISTS, NEEDS, QUICK
from markets import simulated

from outsample import Study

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


@pytest.mark.parametrize(("section", "kind"), [(s, kind) for s in KINDS for kind in KINDS[s]])
def test_no_kind_looks_ahead(section, kind):
    simulated(500, seed=9).write_csv("other.csv")
    step = {"kind": kind} | NEEDS.get(kind, {})
    steps = {"model": "linear", "backtest": {"fee_bps": 0.1, "stop_loss": 0.02}}
    steps |= BESIDE.get(kind, {}) | {section: [step] if section in LISTS else step}
    assert Study(**steps).audit(simulated(500, symbols=2, gaps=0.03, edge=2)) == []


def test_resampled_and_filled_bars_do_not_look_ahead():
    source = {"kind": "simulated", "periods": 6000, "every": "10m", "gaps": 0.6, "symbols": 2}
    assert Study(data={"source": source, "every": "1h", "fill": 3}, model="linear").audit() == []
