"""Every model with every label, split and rule: it trades, or loading refuses it and says why."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from kinds import KINDS, NEEDS
from markets import simulated

from outsample import Study
from outsample.data import Data
from outsample.study.chain import run_chain

SECTIONS = ("model", "label", "split", "rule")
AMOUNTS = {"forward_return", "price", "residual_return", "column"}
WITH_QUANTILES = {"lstm", "attention_lstm", "tft"}
SMALL = {
    "lightgbm": {"rounds": 5},
    "forest": {"trees": 5},
    "trend_scan": {"max_length": 10},
    "walk_forward": {"folds": 2},
    "purged_kfold": {"folds": 2},
    "combinatorial": {"groups": 3, "tested": 1},
    "streak": {"falls": 2, "rises": 2},
}


def refusal(model, label, split, rule):
    """All that cannot go together. Everything else must run."""
    if rule == "position" and label in AMOUNTS and model != "given":
        return "rule 'position' takes a position or a probability, but the forecast is a value"
    if rule == "quantile" and label not in AMOUNTS:
        return "rule 'quantile' takes a value, but the forecast is a probability"
    if rule == "quantile" and model not in WITH_QUANTILES:
        return "rule 'quantile' .* needs the 0.4 and 0.6 quantiles, but the model gives none"
    return None


def document(*kinds):
    """The study of these kinds, with each option that the others call for."""
    steps = {
        section: {"kind": kind} | NEEDS.get(kind, {}) | SMALL.get(kind, {})
        for section, kind in zip(SECTIONS, kinds, strict=True)
    }
    (model, label, _, rule), options = kinds, steps["model"]
    options.pop("quantiles", None)
    if rule == "quantile" and label in AMOUNTS and model in WITH_QUANTILES:
        options["quantiles"] = [0.4, 0.6]
    if label != "price":
        options.pop("sampling", None)
    if model == "sklearn" and label not in AMOUNTS:
        options["estimator"] = "sklearn.linear_model.SGDClassifier"
    if model == "given":
        as_label = {"price": "coming_price"}.get(label, "coming_return")
        options["column"] = as_label if label in AMOUNTS and rule != "position" else "chance"
    features = {} if model == "given" else {"features": [{"kind": "returns", "lags": [1, 3]}]}
    return steps | features | {"backtest": {"fee_bps": 0, "slippage_bps": 0.01}}


def covering(mixes, together=2):
    """A few of the mixes, among which is every pair of kinds, or every kind, that any has."""
    shuffled = [mixes[place] for place in np.random.default_rng(0).permutation(len(mixes))]
    left, chosen = {mix: set(combinations(mix, together)) for mix in shuffled}, []
    while left:
        chosen.append(best := max(left, key=lambda mix: len(left[mix])))
        left = {mix: rest for mix, pairs in left.items() if (rest := pairs - left[best])}
    return sorted(chosen)


EVERY_MIX = list(product(*(KINDS[section] for section in SECTIONS)))
RUN = covering([mix for mix in EVERY_MIX if not refusal(*mix)])


@pytest.fixture(scope="module")
def bars():
    bars = simulated(300, symbols=3, gaps=0.02, edge=2)
    noise = pl.Series(np.random.default_rng(0).uniform(-1, 1, bars.height))
    return bars.with_columns(
        signal=noise.shuffle(seed=0) / 50,
        chance=(1 + noise) / 2,
        coming_return=noise / 50,
        coming_price=pl.col("close") * (1 + noise / 50),
    )


@pytest.mark.parametrize("model", KINDS["model"])
def test_loading_refuses_just_what_cannot_go_together(model):
    for mix in (mix for mix in EVERY_MIX if mix[0] == model):
        if reason := refusal(*mix):
            with pytest.raises(ValueError, match=reason):
                Study(**document(*mix))
        else:
            Study(**document(*mix))


@pytest.mark.parametrize("mix", RUN, ids="-".join)
def test_every_other_pair_reaches_a_backtest(mix, bars):
    chain = run_chain(Study(**document(*mix)), Data().load(bars))
    for path in chain.paths:
        assert path.forecasts.height > 200
        assert path.forecasts["forecast"].is_finite().all()
        result = path.outcome.statistics
        assert result["final_equity"] == pytest.approx(1e5 + path.outcome.trades["pnl"].sum())
        assert (result["trades"] > 0) == path.orders.position[:-1].any()


@pytest.mark.parametrize("mix", covering(RUN, together=1), ids="-".join)
def test_every_kind_reaches_a_report(mix, bars):
    run = Study(**document(*mix)).run(bars)
    assert run.verdict.result != "leak"
    assert run.verdict.reasons[0][:20] in run.report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ({"rule": {"above": 0.001}}, "Set rule.margin"),
        ({"model": {"objective": "l1"}}, "is for amounts"),
        ({"model": {"kind": "sklearn"} | NEEDS["sklearn"]}, "Choose a classifier"),
        ({"model": {"kind": "tft", "quantiles": [0.1]}}, "quantiles are of an amount"),
        ({"model": {"kind": "sequence_lstm", "generate": 5}}, "only on the label 'price'"),
    ],
)
def test_options_for_amounts_are_refused_with_classes(steps, reason):
    with pytest.raises(ValueError, match=reason):
        Study(label="direction", **steps)
