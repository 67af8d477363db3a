import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skops.io
from markets import simulated
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from outsample import InputError, Study
from outsample.core.samples import Samples
from outsample.models import SVM, Sklearn
from outsample.study.loading import to_yaml

RIDGE, NEIGHBOURS = "sklearn.linear_model.Ridge", "sklearn.neighbors.KNeighborsRegressor"


def planted(classes=(), rows=1800, shape=lambda x: x):
    """Only `b` matters, and its scale is far from the others'. Amounts are the size of returns."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, 3))
    labels = shape(features[:, 1]) + rng.normal(size=rows) / 2
    if classes:
        cuts = np.quantile(labels, np.linspace(0, 1, len(classes) + 1)[1:-1])
        labels = np.array(classes, float)[np.digitize(labels, cuts)]
    else:
        labels /= 1000
    features = (features * [1000, 0.001, 1]).astype(np.float32)
    samples = Samples(np.arange(rows), ("a", "b", "c"), features, labels, classes)
    return [samples.at(part) for part in np.split(samples.rows, [rows - 1000, rows - 500])]


def loaded(text):
    Path("study.yaml").write_text(text)
    return Study.load("study.yaml")


@pytest.mark.parametrize("classes", [(), (0, 1), (-1, 0, 1)])
@pytest.mark.parametrize(
    ("model", "rows", "shape"),
    [(SVM(kernel="linear"), 1800, np.positive), (SVM(), 1800, np.abs), (SVM(), 6100, np.abs)],
)
def test_svm_finds_the_planted_shape_across_gaps(model, rows, shape, classes):
    train, validation, test = planted(classes, rows, shape)
    train.all_features[::50, 0] = np.nan
    weighted = replace(train, all_weights=np.ones(rows))
    fitted = model.fit(weighted, validation)
    outputs = fitted.forecast(test)
    assert np.corrcoef(test.point(outputs), shape(test.features[:, 1]))[0, 1] > 0.85
    if classes:
        np.testing.assert_allclose(outputs.mean(axis=0), 1 / len(classes), atol=0.06)
    if model.kernel == "linear":
        assert fitted.tables()["importance"].sort("importance")["feature"][-1] == "b"


def test_svm_ranks_as_scikit_learns_does():
    train, validation, test = planted((0, 1))
    theirs = make_pipeline(StandardScaler(), SVC(C=2)).fit(train.features, train.labels)
    expected = roc_auc_score(test.labels, theirs.decision_function(test.features))
    ours = SVM(c=2).fit(train, validation).forecast(test)[:, 1]
    assert roc_auc_score(test.labels, ours) == pytest.approx(expected, abs=1e-3)


def test_an_svm_that_memorised_noise_gives_even_odds():
    train, validation, test = planted((0, 1), shape=np.zeros_like)
    outputs = SVM(c=100, gamma=20).fit(train, validation).forecast(test)
    assert log_loss(test.labels, outputs) == pytest.approx(np.log(2), abs=0.02)


def test_a_tail_of_one_class_rules_no_class_out_and_no_tail_is_refused():
    train, validation, test = planted((-1, 0, 1))
    ups = validation.at(validation.rows[validation.labels == 1][:10])
    assert SVM().fit(train, ups).forecast(test).min() > 0
    with pytest.raises(InputError, match="validation"):
        SVM().fit(train)


def test_svm_fits_at_most_max_rows():
    train, validation, _ = planted((0, 1))
    assert SVM(max_rows=150).fit(train, validation).estimator.shape_fit_ == (150, 3)


def test_weights_reach_the_end_of_a_pipeline():
    train, _, test = planted()
    train = replace(train, all_weights=np.random.default_rng(1).random(1800))
    pipeline = make_pipeline(MinMaxScaler(), Ridge(5))
    ours = Sklearn(estimator=pipeline, scale=False).fit(train).forecast(test)
    pipeline.fit(train.features, train.labels, ridge__sample_weight=train.weights)
    np.testing.assert_allclose(ours, pipeline.predict(test.features))


def test_the_seed_reaches_nested_estimators():
    train, _, test = planted((0, 1))
    model = Sklearn(estimator=make_pipeline(ExtraTreesClassifier(5)))
    first, again, other = (model.fit(train, None, seed).forecast(test) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_scores_alone_are_calibrated_and_the_saved_model_forecasts_the_same(tmp_path):
    train, validation, test = planted((0, 1))
    model = Sklearn(estimator=RidgeClassifier())
    assert model.validates
    assert not Sklearn(estimator=LogisticRegression()).validates
    fitted = model.fit(train, validation)
    assert log_loss(test.labels, fitted.forecast(test)) < 0.4
    fitted.save(tmp_path)
    scaler = json.loads((tmp_path / "inputs.json").read_text())["scaler"]
    scaled = (test.features - np.array(scaler["mean"])) * scaler["factor"]
    scores = skops.io.load(tmp_path / "estimator.skops").decision_function(scaled)
    saved = skops.io.load(tmp_path / "calibration.skops").predict_proba(scores[:, None])
    np.testing.assert_allclose(saved, fitted.forecast(test))


def test_the_stored_study_of_an_instance_runs_again():
    classifier = LogisticRegression(C=np.inf, class_weight={0: 1, 1: 2})
    model = Sklearn(estimator=make_pipeline(MinMaxScaler((-1, 1)), classifier))
    study = Study(label="direction", model=model, split="holdout", weights="uniqueness")
    run = study.run(simulated(400))
    again = Study.load(run.folder / "study.yaml").run()
    assert again.forecasts.equals(run.forecasts)
    assert again.summary["trials"] == 1


def test_a_python_object_runs_but_its_stored_study_says_why_it_cannot():
    model = Sklearn(estimator=make_pipeline(SelectKBest(f_regression, k=1), Ridge()))
    train, _, test = planted()
    assert np.corrcoef(model.fit(train).forecast(test), test.features[:, 1])[0, 1] > 0.99
    with pytest.raises(InputError, match="f_regression was a Python object"):
        loaded(to_yaml(Study(model=model)))


def test_exponents_in_yaml_are_numbers():
    study = loaded(f"model: {{kind: sklearn, estimator: {RIDGE}, params: {{alpha: 1e-3}}}}")
    assert study.model.fit(planted()[0]).estimator.alpha == 0.001


@pytest.mark.parametrize(
    ("options", "rest", "message"),
    [
        (RIDGE, "label: direction", "Ridge is a regressor, but the label gives classes"),
        ("sklearn.svm.SVC", "", "SVC is a classifier, but the label gives amounts"),
        (NEIGHBOURS, "weights: uniqueness", "takes no sample weights"),
        ("builtins.dict", "", "not a scikit-learn estimator class"),
        ("sklearn.pipeline.make_pipeline", "", "not a scikit-learn estimator class"),
        (RIDGE + ", params: {alpha: {estimator: builtins.float}}", "", "not a scikit-learn"),
        ("sklearn.decomposition.PCA", "", "neither a classifier nor a regressor"),
        ("sklearn.linear_model.Rigde", "", "Did you mean 'Ridge'?"),
        ("sklern.svm.SVR", "", "cannot import"),
        ("Ridge", "", "as a dotted path"),
        (RIDGE + ", params: {alhpa: 1}", "", "Did you mean 'alpha'?"),
        ("sklearn.pipeline.Pipeline", "", "'steps'"),
        ("sklearn.pipeline.Pipeline, params: {steps: [[a, b]]}", "", "Pipeline"),
    ],
)
def test_what_cannot_work_is_refused_on_loading(options, rest, message):
    with pytest.raises(InputError, match=re.escape(message)):
        loaded(f"model: {{kind: sklearn, estimator: {options}}}\n{rest}")


def test_an_estimators_own_complaint_is_bad_input():
    with pytest.raises(InputError, match=r"Ridge failed.*'alpha'"):
        Sklearn(estimator=RIDGE, params={"alpha": -1}).fit(planted()[0])
