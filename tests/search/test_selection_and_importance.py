import numpy as np
import polars as pl
import pytest
from markets import simulated
from sklearn.feature_selection import RFE
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from outsample import Study
from outsample.core.samples import Samples
from outsample.models import LightGBM, Linear
from outsample.search.importance import permutation_importance, shap_values
from outsample.search.selection import Recursive, Sequential
from outsample.splits import Spans

PLANTED = {"x4", "x17", "x29"}
ROWS = np.arange(1500)


def planted(classes):
    """Three features that matter among thirty that do not."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(len(ROWS), 33)).astype(np.float32)
    labels = features[:, [4, 17, 29]] @ [1, -1, 1] + rng.normal(size=len(ROWS))
    if classes:
        edges = [0] if len(classes) == 2 else [-0.7, 0.7]
        labels = np.array(classes, float)[np.digitize(labels, edges)]
    samples = Samples(ROWS, tuple(f"x{n}" for n in range(33)), features, labels, classes)
    return [samples.at(rows) for rows in np.split(ROWS, [800, 1000])]


def choose(selection, train):
    return set(selection.choose(train, Spans(train.rows, train.rows + 1)).names)


def top_three(table):
    return set(table.top_k(3, by="importance")["feature"])


@pytest.mark.parametrize("classes", [(), (0, 1), (-1, 0, 1)])
@pytest.mark.parametrize("selection", [Recursive(), Recursive(keep=3), Sequential(keep=3, folds=2)])
def test_selection_finds_the_planted_features(selection, classes):
    assert choose(selection, planted(classes)[0]) == PLANTED


def test_backward_selection_finds_them_too():
    assert choose(Sequential(keep=3, direction="backward", folds=2), planted((0, 1))[0]) == PLANTED


def test_elimination_matches_scikit_learn():
    train = planted((0, 1))[0]
    theirs = RFE(LinearSVC(dual=False), n_features_to_select=9)
    theirs.fit(scale(train.features.astype(float)), train.labels)
    assert choose(Recursive(keep=9), train) == set(np.array(train.names)[theirs.support_])


@pytest.mark.parametrize("classes", [(), (-1, 0, 1)])
@pytest.mark.parametrize("model", [Linear(), LightGBM()])
def test_every_importance_finds_the_planted_features(model, classes):
    train, validation, test = planted(classes)
    fitted = model.fit(train, validation)
    parts = shap_values(fitted, train, test.at(test.rows[:30]))
    assert top_three(fitted.tables()["importance"]) == PLANTED
    assert top_three(permutation_importance(fitted, test)) == PLANTED
    assert (
        top_three(parts.group_by("feature").agg(importance=pl.col("shap").abs().mean())) == PLANTED
    )


def test_shap_of_a_line_is_its_slope_times_the_distance_from_the_background():
    train, _, test = planted(())
    line, train, test = Linear().fit(train), train.at(ROWS[:10]), test.at(test.rows[:5])
    expected = (test.features - train.features.mean(axis=0)) * line.slopes * line.scaler.factor
    np.testing.assert_allclose(shap_values(line, train, test)["shap"], expected.ravel(), atol=1e-5)


def test_a_study_selects_in_each_fold_and_test_rows_choose_nothing():
    features = [{"kind": "columns", "names": ["signal"]}, {"kind": "returns"}]
    study = Study(
        features=features,
        label={"kind": "direction", "horizon": 1},
        model="linear",
        split={"folds": 2},
        select={"kind": "sequential", "keep": 1},
        weights=["uniqueness", "age"],
        importance=["mda"],
    )
    bars = simulated(1500, edge=5)
    run = study.run(bars)
    assert run.table("selected").rows() == [(1, "signal"), (2, "signal")]
    assert run.table("mda")["importance"].min() > 0
    assert study.audit(bars) == []
