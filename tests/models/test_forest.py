from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from outsample.core.samples import Samples
from outsample.models import Forest, forest
from outsample.models.forest import Grove, Woods
from outsample.models.forest_loops import grow


def made(classes=(), rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 6)).astype(np.float32)
    labels = features[:, 0] + features[:, 1] * features[:, 2] + rng.normal(size=rows)
    if classes:
        cuts = [0.8] if len(classes) == 2 else [-0.6, 0.6]
        labels = np.array(classes, float)[np.digitize(labels, cuts)]
    samples = Samples(np.arange(rows), tuple("abcdef"), features, labels, classes)
    return samples.at(np.arange(500)), samples.at(np.arange(500, rows))


@pytest.mark.parametrize("classes", [(), (0, 1), (-1, 0, 1)])
@pytest.mark.parametrize(("depth", "leaf"), [(1, 1), (4, 10), (20, 15)])
def test_a_tree_is_scikit_learns(classes, depth, leaf):
    train, _ = made(classes)
    rng = np.random.default_rng(1)
    weights, counts = rng.uniform(0.1, 2, len(train)), rng.poisson(1, (1, len(train)))
    values = np.ascontiguousarray(train.features.T)
    order, targets = values.argsort(axis=1).astype(np.uint32), forest._targets(train)
    tree = grow(values, order, targets, weights, counts, np.arange(6), (depth, leaf, 6), rng)
    ours, drawn = Woods(train.names, [[Grove(*tree)]]), train.at(np.flatnonzero(counts[0]))

    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    peer = kind(max_depth=depth, min_samples_leaf=leaf, random_state=0)
    peer.fit(train.features, train.targets, weights * counts[0])
    expected = (peer.predict_proba if classes else peer.predict)(drawn.features)
    np.testing.assert_allclose(ours.forecast(drawn), expected, atol=1e-9)
    importance = ours.tables()["importance"]["importance"]
    np.testing.assert_allclose(importance, peer.feature_importances_, atol=1e-9)


def test_bagged_forests_rank_as_well_as_scikit_learns():
    train, test = made((0, 1))
    ours = Forest(trees=20, forests=10, depth=5, leaf_rows=3, balanced=True).fit(train)
    peer = RandomForestClassifier(20, max_depth=5, min_samples_leaf=3, class_weight="balanced")
    peer = BaggingClassifier(peer, 10, random_state=0).fit(train.features, train.targets)
    expected = roc_auc_score(test.labels, peer.predict_proba(test.features)[:, 1])
    assert roc_auc_score(test.labels, ours.forecast(test)[:, 1]) == pytest.approx(
        expected, abs=0.01
    )


def test_amounts_follow_scikit_learns_forest():
    train, test = made()
    peer = RandomForestRegressor(max_depth=10, min_samples_leaf=10, random_state=0)
    expected = peer.fit(train.features, train.labels).predict(test.features)
    ours = Forest(split_features="all").fit(train).forecast(test)
    assert np.corrcoef(ours, expected)[0, 1] > 0.99


def test_a_small_bag_is_the_start_of_a_large_one():
    train, test = made((-1, 0, 1))
    kept = []
    for size in (5, 20, 10):
        model = Forest(trees=3, forests=size, forest_features=0.5, replace_features=True)
        reused = model.forecast_reusing(train, test, 7, kept)
        np.testing.assert_array_equal(reused, model.fit(train, seed=7).forecast(test))
    assert len(kept) == 20


def test_threads_change_nothing_and_seeds_do(monkeypatch):
    train, test = made((0, 1))
    model = Forest(trees=60, forests=3, tree_rows=400)
    threaded = model.fit(train, seed=1).forecast(test)
    monkeypatch.setattr(forest, "THREADS_PAY", np.inf)
    np.testing.assert_array_equal(model.fit(train, seed=1).forecast(test), threaded)
    assert (model.fit(train, seed=2).forecast(test) != threaded).any()


def test_weights_set_the_rate_that_a_stump_forecasts():
    train, test = made((0, 1))
    weights = np.where(train.all_labels == 1, 2.0, 1.0)
    weighted, stumps = replace(train, all_weights=weights), {"trees": 400, "leaf_rows": 500}
    rate = np.average(weighted.labels, weights=weighted.weights)
    assert Forest(**stumps).fit(weighted).forecast(test)[0, 1] == pytest.approx(rate, abs=0.01)
    balanced = Forest(**stumps, balanced=True).fit(weighted)
    assert balanced.forecast(test)[0, 1] == pytest.approx(0.5, abs=0.01)


def test_being_missing_can_be_learnt():
    train, test = made((0, 1))
    train.all_features[train.all_labels == 1, 5] = np.nan
    forecast = Forest(split_features="all").fit(train).forecast(test)[:, 1]
    assert roc_auc_score(test.labels, forecast) > 0.99


def test_the_stored_arrays_forecast_the_same(tmp_path):
    train, test = made()
    fitted = Forest(trees=10).fit(train)
    fitted.save(tmp_path)
    with np.load(tmp_path / "forest.npz", allow_pickle=False) as stored:
        grove = Grove(*(stored[f"0.0.{name}"] for name in Grove._fields))
    np.testing.assert_array_equal(
        Woods(train.names, [[grove]]).forecast(test), fitted.forecast(test)
    )
