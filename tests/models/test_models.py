import json

import lightgbm
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outsample.core.samples import Samples
from outsample.models import LightGBM, Linear


def planted(kind):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 3)).astype(np.float32)
    labels = features[:, 1] + rng.normal(size=3000)
    labels = (labels > 0).astype(float) if kind == "probability" else labels
    samples = Samples(
        np.arange(3000), ("a", "b", "c"), features, labels, (0, 1) * (kind == "probability")
    )
    return [samples.at(rows) for rows in np.split(samples.rows, [2000, 2500])]


@pytest.mark.parametrize("kind", ["value", "probability"])
@pytest.mark.parametrize("model", [Linear(), LightGBM()])
def test_finds_the_planted_feature(model, kind):
    train, validation, test = planted(kind)
    fitted = model.fit(train, validation)
    assert np.corrcoef(test.point(fitted.forecast(test)), test.features[:, 1])[0, 1] > 0.9
    assert fitted.tables()["importance"].sort("importance")["feature"][-1] == "b"


def test_linear_matches_a_scikit_learn_pipeline():
    train, _, test = planted("value")
    ridge = make_pipeline(StandardScaler(), Ridge(50)).fit(train.features, train.labels)
    ours = Linear(penalty=50).fit(train).forecast(test)
    np.testing.assert_allclose(ours, ridge.predict(test.features), atol=1e-5)

    train, _, test = planted("probability")
    logistic = make_pipeline(StandardScaler(), LogisticRegression(C=0.02))
    expected = logistic.fit(train.features, train.labels).predict_proba(test.features)
    np.testing.assert_allclose(Linear(penalty=50).fit(train).forecast(test), expected, atol=1e-4)


def test_saved_trees_are_the_best_on_validation(tmp_path):
    train, validation, test = planted("value")
    fitted = LightGBM().fit(train, validation)
    fitted.save(tmp_path)
    saved = lightgbm.Booster(model_file=tmp_path / "lightgbm.txt")
    assert saved.num_trees() == fitted.tables()["loss"]["loss"].arg_min() + 1 < 500
    np.testing.assert_array_equal(saved.predict(test.features), fitted.forecast(test))


def test_saved_line_holds_all_that_a_forecast_needs(tmp_path):
    train, _, test = planted("value")
    fitted = Linear().fit(train)
    fitted.save(tmp_path)
    saved = json.loads((tmp_path / "linear.json").read_text())
    scaled = (test.features - np.array(saved["scaler"]["mean"])) * saved["scaler"]["factor"]
    np.testing.assert_allclose(
        scaled @ saved["slopes"][0] + saved["intercepts"], fitted.forecast(test)
    )
