"""Checkpoints and trials that are chosen by a trading score."""

import logging

import numpy as np
import polars as pl
import pytest
from markets import simulated
from sklearn.metrics import mean_pinball_loss

from outsample import InputError, Study
from outsample.study.objectives import scorer
from outsample.study.problem import pose

FEE = 2e-4
BARS = simulated(1400, edge=5, overnight=0.2, weekdays=False)
DAY_TRADES = {
    "features": [{"kind": "columns", "names": ["signal"]}, {"kind": "returns"}],
    "label": {"horizon": 1},
    "backtest": {"fee_bps": 2, "slippage_bps": 0, "flat_at_close": True},
}
NETWORK = {"kind": "lstm", "window": 16, "hidden": 4, "quantiles": [0.4, 0.6], "check_every": 1}


def return_on_risk(rows, sides):
    """Each side is held from the next open to its close. Gives the trades too."""
    opens, closes = (BARS[name].to_numpy()[rows[1:]] for name in ("open", "close"))
    sides = sides[:-1]
    gains = sides * (closes - opens) - abs(sides) * FEE * (opens + closes)
    returns = gains / (opens * (1 + FEE))
    annual = np.prod(1 + returns) ** (365.25 / len(returns)) - 1
    trades = np.count_nonzero(sides)
    return annual / (returns.std(ddof=1) * 365.25**0.5) if trades else 0, trades


def fitted_alone(study, seed=1):
    """The table of checks, the validation rows, and their outputs at each check and at the end."""
    problem, model, seen = pose(study, study.data.load(BARS)), study.model, []
    rows = problem.labelled(problem.samples.rows)
    train, validation = problem.samples.at(rows[:600]), problem.samples.at(rows[605:])
    score = scorer(model.monitor, problem, model.min_trades)

    def watched(samples, outputs):
        seen.append(outputs.copy())
        return score(samples, outputs)

    fitted = model.scored_by(watched).fit(train, validation, seed)
    checks = fitted.tables()["training"].filter(pl.col("check") > 0)
    return checks, validation, seen[-checks.height :], fitted.forecast(validation)


def best_by_trading(study, sides_of, seed=1):
    """The checks, once each score and the model that was kept have been traded by hand."""
    checks, validation, seen, last = fitted_alone(study, seed)
    each = [return_on_risk(validation.rows, sides_of(outputs)) for outputs in seen]
    expected = [score if trades >= study.model.min_trades else None for score, trades in each]
    assert checks["score"].to_list() == pytest.approx(expected)
    kept = checks.filter("kept").row(0, named=True)
    assert kept["score"] == checks["score"].max()
    assert return_on_risk(validation.rows, sides_of(last))[0] == pytest.approx(kept["score"])
    return checks


def passes_over_a_lower_loss(checks):
    return checks.filter("kept")["validation_loss"].item() > checks["validation_loss"].min()


@pytest.mark.parametrize("batch", [16, 100, 1024])
def test_a_network_keeps_its_best_trading_checkpoint_whatever_the_batch(batch):
    windows = pytest.importorskip("outsample.models.neural.windows")
    assert (len(BARS) - 650) * NETWORK["window"] > windows.BARS_AT_ONCE
    options = {"batch": batch, "steps": 40, "learning_rate": 0.02, "patience": None}
    model = NETWORK | options | {"monitor": "return_on_risk", "min_trades": 60}
    study = Study(**DAY_TRADES, model=model, rule="quantile")

    def sides(outputs):
        return 1.0 * (outputs[:, 0, 1] > 0) - (outputs[:, 0, 3] < 0)

    # Now and then one checkpoint is the best both ways, which shows nothing.
    assert any(passes_over_a_lower_loss(best_by_trading(study, sides, seed)) for seed in range(4))


def test_lightgbm_keeps_its_best_trading_round():
    model = {"monitor": "return_on_risk", "min_trades": 60, "patience": 10}
    checks = best_by_trading(
        Study(**DAY_TRADES, model=model, rule={"above": 0.001}),
        lambda outputs: np.sign(outputs) * (abs(outputs) > 0.001),
    )
    assert passes_over_a_lower_loss(checks)
    assert checks["score"][0] is None
    assert checks.height == checks.filter("kept")["round"].item() + 10


def test_pinball_chooses_a_checkpoint():
    pytest.importorskip("torch")
    study = Study(**DAY_TRADES, model=NETWORK | {"steps": 8, "monitor": "pinball"})
    checks, validation, _, last = fitted_alone(study)
    each = zip((0.4, 0.5, 0.6), last[:, 0, 1:].T, strict=True)
    loss = np.mean([mean_pinball_loss(validation.labels, own, alpha=level) for level, own in each])
    assert checks["score"].min() == pytest.approx(loss)


@pytest.mark.parametrize(
    "steps",
    [
        {"model": {"monitor": "pinball"}},
        {"tune": {"space": {"model.rounds": [1, 2]}, "objective": "pinball"}},
    ],
)
def test_pinball_needs_quantiles(steps):
    with pytest.raises(ValueError, match="'pinball' scores quantiles"):
        Study(**steps)


@pytest.mark.parametrize(("min_trades", "told"), [(5, False), (5000, True)])
def test_the_user_is_told_when_no_checkpoint_trades_enough(min_trades, told, caplog):
    model = {"monitor": "sharpe", "min_trades": min_trades, "rounds": 15}
    with caplog.at_level(logging.INFO, "outsample"):
        run = Study(**DAY_TRADES, model=model, split={"folds": 2}).run(BARS)
    note = "In 2 of 2 fits, no checkpoint traded enough"
    assert (note in caplog.text) == (note in run.report.read_text(encoding="utf-8")) == told
    if told:
        by_loss = Study(**DAY_TRADES, model={"rounds": 15}, split={"folds": 2}).run(BARS)
        assert run.forecasts.equals(by_loss.forecasts)


def tuned(choices, min_trades, objective="return_on_risk"):
    tune = {"search": "grid", "space": {"rule.above": choices}, "objective": objective}
    tune |= {"min_trades": min_trades}
    return Study(**DAY_TRADES, model="linear", split={"folds": 2}, tune=tune)


def test_a_trial_with_too_few_trades_fails():
    trials = tuned([0.0, 0.5], 10).run(BARS).table("tuning")
    assert set(trials.select("rule.above", "state").rows()) == {
        ("0.0", "chosen"),
        ("0.5", "failed"),
    }
    with pytest.raises(InputError, match=r"fewer than 10 trades.*tune\.min_trades"):
        tuned([0.4, 0.5], 10).run(BARS)
    with pytest.raises(ValueError, match="'min_trades' needs an 'objective'"):
        tuned([0.0, 0.5], 10, "rmse")
