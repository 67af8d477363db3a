import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from outsample.evidence.classes import Classified


def drawn(count, rows=600, ties=True):
    rng = np.random.default_rng(count)
    odds = rng.integers(1, 6, (rows, count)) if ties else rng.random((rows, count))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    return Classified(rng.multinomial(1, probabilities).argmax(axis=1), probabilities)


@pytest.mark.parametrize("count", [2, 3])
def test_scores_match_scikit_learn(count):
    ours = drawn(count)
    truth, called = ours.truth, ours.probabilities.argmax(axis=1)
    given = ours.probabilities[:, 1] if count == 2 else ours.probabilities
    average = "binary" if count == 2 else "macro"
    assert ours.scores() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, called),
            "precision": metrics.precision_score(truth, called, average=average),
            "recall": metrics.recall_score(truth, called, average=average),
            "f1": metrics.f1_score(truth, called, average=average),
            "auc": metrics.roc_auc_score(truth, given, multi_class="ovr"),
            "log_loss": metrics.log_loss(truth, given),
            "brier": metrics.brier_score_loss(truth, given),
        }
    )
    np.testing.assert_array_equal(ours.confusion(), metrics.confusion_matrix(truth, called))


def test_a_class_that_never_comes_is_left_out_and_one_never_called_counts_zero():
    ours = Classified(np.array([0, 2, 2]), np.tile([0.3, 0.0, 0.7], (3, 1)))
    expected = metrics.precision_score(ours.truth, [2, 2, 2], average="macro", zero_division=0)
    assert ours.scores()["precision"] == pytest.approx(expected)
    assert ours.scores()["auc"] == 0.5
    assert ours.roc(1).is_empty()


def test_undefined_scores_are_none():
    scores = Classified(np.zeros(4, int), np.tile([0.8, 0.2], (4, 1))).scores()
    assert [scores[name] for name in ("precision", "recall", "f1", "auc")] == [None] * 4


def test_roc_matches_scikit_learn_and_stays_short():
    ours = drawn(3)
    *rates, _ = metrics.roc_curve(
        ours.truth == 2, ours.probabilities[:, 2], drop_intermediate=False
    )
    np.testing.assert_allclose(ours.roc(2).to_numpy().T, rates)

    ours = drawn(2, 20_000, ties=False)
    assert ours.roc(1).height == 200
    assert metrics.auc(*ours.roc(1).to_numpy().T) == pytest.approx(ours.scores()["auc"], abs=1e-3)


def test_calibration_matches_scikit_learn():
    ours = drawn(2, ties=False)
    curve = calibration_curve(ours.truth, ours.probabilities[:, 1], n_bins=10, strategy="quantile")
    np.testing.assert_allclose(ours.calibration(1)["share", "probability"].to_numpy().T, curve)
