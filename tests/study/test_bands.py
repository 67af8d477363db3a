"""The scores of quantiles, worked out again from a run's forecasts and its bars."""

import numpy as np
import polars as pl
import pytest
from markets import simulated
from sklearn.metrics import mean_pinball_loss

from outsample import Study

pytest.importorskip("torch")

LEVELS = [0.05, 0.3, 0.5, 0.7, 0.8, 0.95]
MODEL = {"kind": "lstm", "window": 4, "hidden": 4, "steps": 3, "quantiles": LEVELS}
BARS = pl.concat(
    simulated(400, seed=seed, volatility=size).with_columns(symbol=pl.lit(symbol))
    for seed, (symbol, size) in enumerate({"CALM": 0.1, "WILD": 0.6}.items())
)


def historical(run, found, horizon, start):
    """For each row, the quantiles of its symbol's returns in its fold's training span."""
    quantiles = {}
    for fold, first, last in (
        run.table("timeline").filter(part="train").select("fold", "start", "end").rows()
    ):
        move = pl.col("close").shift(-horizon) / start - 1
        for (symbol,), own in BARS.group_by("symbol"):
            moves = own.with_columns(move=move).filter(
                pl.col("time") >= first, pl.col("end") <= last
            )
            quantiles[fold, symbol] = np.quantile(moves["move"], LEVELS)
    return np.array([quantiles[key] for key in found.select("fold", "symbol").rows()])


def assert_scored(run, found, naive):
    summary, label = run.summary["forecast"], found["label"].to_numpy()
    model = found.select(f"q{level}" for level in LEVELS).to_numpy()
    assert [each["level"] for each in summary["quantiles"]] == LEVELS
    bands = [(band["low"], band["high"], band["nominal"]) for band in summary["bands"]]
    assert bands == [(0.05, 0.95, 0.9), (0.3, 0.7, 0.4)]
    for whose, values in {"model": model, "baseline": naive}.items():
        own = dict(zip(LEVELS, values.T, strict=True))
        losses = [mean_pinball_loss(label, own[level], alpha=level) for level in LEVELS]
        close_enough = pytest.approx(losses, rel=1e-4)
        assert [each["pinball"][whose] for each in summary["quantiles"]] == close_enough
        assert summary["scores"]["pinball"][whose] == pytest.approx(np.mean(losses), rel=1e-4)
        for each in summary["quantiles"]:
            assert each["coverage"][whose] == np.mean(label <= own[each["level"]])
        for band in summary["bands"]:
            inside = (own[band["low"]] <= label) & (label <= own[band["high"]])
            assert band["coverage"][whose] == inside.mean()


def test_a_prices_quantiles_are_scored_as_prices_at_the_last_step():
    run = Study(model=MODEL, label={"kind": "price", "horizon": 2}, split={"folds": 2}).run(BARS)
    last = run.forecasts.filter(step=2)
    found = last.drop_nulls("label")
    assert last.height - found.height == 4
    changes = historical(run, found, 2, pl.col("close"))
    assert_scored(run, found, (1 + changes) * found.select("baseline").to_numpy())


@pytest.mark.parametrize("tuned", [False, True])
def test_a_returns_quantiles_are_scored_on_the_label_that_each_fold_chose(tuned):
    tune = {"space": {"label.horizon": [3]}, "search": "grid", "split": "holdout"}
    steps = {"label": {"horizon": 1}, "split": {"folds": 2}, "tune": tune if tuned else None}
    run = Study(model=MODEL, **steps).run(BARS)
    found = run.forecasts.drop_nulls("label")
    assert_scored(run, found, historical(run, found, 3 if tuned else 1, pl.col("open").shift(-1)))
