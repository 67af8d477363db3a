import numpy as np
import polars as pl
import pytest
from markets import simulated
from sklearn import metrics

from outsample import Study
from outsample.evidence.accuracy import diebold_mariano
from outsample.study.chain import run_chain

THREE = {"kind": "triple_barrier", "horizon": 4, "take_profit": 0.02}


def test_three_classes_stand_beside_each_folds_training_shares():
    study, bars = Study(label=THREE, model="linear"), simulated(900, edge=3)
    run, chain = study.run(bars), run_chain(study, study.data.load(bars))
    scored = run.forecasts.drop_nulls("label")
    shares = {
        fold.number: [np.mean(fold.fit.train.labels == name) for name in (-1, 0, 1)]
        for fold in chain.folds
    }
    truth = scored["label"].to_numpy()
    both = {
        "model": scored["p-1", "p0", "p1"].to_numpy(),
        "baseline": np.array([shares[fold] for fold in scored["fold"]]),
    }
    scores = run.summary["forecast"]["scores"]
    for who, given in both.items():
        assert scores["log_loss"][who] == pytest.approx(metrics.log_loss(truth, given))
        assert scores["accuracy"][who] == np.mean(given.argmax(axis=1) - 1 == truth)
    matrix = metrics.confusion_matrix(truth, both["model"].argmax(axis=1) - 1)
    assert run.table("confusion")["rows"].to_list() == matrix.ravel().tolist()

    came = truth[:, None] == [-1, 0, 1]
    losses = {who: ((given - came) ** 2).sum(axis=1) for who, given in both.items()}
    labels = scored.join(chain.problem.labels, on="time")
    open_for = int(
        np.median(
            [
                labels["end"].is_between(*span, "left").sum()
                for span in labels["end", "known_at"].rows()
            ]
        )
    )
    expected = diebold_mariano(losses["baseline"] - losses["model"], open_for)
    assert run.summary["evidence"]["diebold_mariano"]["statistic"] == pytest.approx(
        expected.statistic
    )


def test_a_meta_label_is_scored_on_whether_the_side_paid():
    bars = simulated(900).with_columns(side=pl.int_range(pl.len()) % 3 - 1)
    run = Study(label=THREE | {"side": "side"}, model="linear").run(bars)
    scored = run.forecasts.drop_nulls("label")
    brier = metrics.brier_score_loss(scored["label"], scored["forecast"])
    assert run.summary["forecast"]["scores"]["brier"]["model"] == pytest.approx(brier)
    assert run.table("roc")["class"].unique().to_list() == ["Paid"]
    assert run.summary["evidence"]["last_move_correlation"] is None


def test_a_supplied_probability_is_of_up_against_the_rest():
    bars = simulated(400).with_columns(chance=np.random.default_rng(0).random(400))
    run = Study(label=THREE, model={"kind": "given", "column": "chance"}).run(bars)
    scored, scores = run.forecasts.drop_nulls("label"), run.summary["forecast"]["scores"]
    rose = (scored["label"] == 1).to_numpy()
    assert scores["auc"]["model"] == pytest.approx(metrics.roc_auc_score(rose, scored["forecast"]))
    assert scores["brier"]["baseline"] == pytest.approx(rose.var())
