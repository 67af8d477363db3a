import gc
from dataclasses import replace

import lightgbm
import numpy as np
import pytest

from outsample import Study
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.models import LightGBM, PerSymbol
from outsample.models.lightgbm_params import REFUSED, canonical

MOMENTS = 1500
SYMBOLS = {"A": range(MOMENTS), "B": range(MOMENTS, 2 * MOMENTS)}


def shared_samples(weighted=False):
    """A follows the first feature, and B the second."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(MOMENTS, 3)).astype(np.float32)
    labels = shared[:, :2].T.ravel() + rng.normal(size=2 * MOMENTS)
    rows, own = np.arange(2 * MOMENTS), np.empty((2 * MOMENTS, 0), np.float32)
    weights = rng.uniform(size=len(rows)) if weighted else None
    return Samples(rows, tuple("xyz"), own, labels, (), weights, None, shared, rows % MOMENTS)


def parts(samples):
    moment = samples.clock
    return [samples.at(np.flatnonzero(np.digitize(moment, [900, 1200]) == n)) for n in range(3)]


def test_parameters_reach_lightgbm_by_any_alias():
    train, _, test = parts(shared_samples())
    model = LightGBM(rounds=20, objective="l1", params={"reg_alpha": 3, "max_bins": 17})
    ours_alone = {"kind", "scope", "rounds", "patience", "params", "alpha", "monitor", "min_trades"}
    plain = model.model_dump(exclude=ours_alone)
    plain |= {"lambda_l1": 3, "max_bin": 17, "bagging_freq": 1, "seed": 5, "verbosity": -1}
    theirs = lightgbm.train(plain, lightgbm.Dataset(train.features, train.labels), 20)
    ours = model.fit(train, seed=5).forecast(test)
    np.testing.assert_allclose(ours, theirs.predict(test.features))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"params": {"max_dept": 3}}, "Did you mean 'max_depth'"),
        ({"params": {"eta": 0.1}}, "option 'learning_rate'"),
        ({"params": {"n_estimators": 9}}, "option 'rounds'"),
        ({"params": {"model_out": "x"}}, "files"),
        ({"params": {"num_machine": 2}}, "network"),
        ({"params": {"random_state": 2}}, "seed"),
        ({"params": {"reg_alpha": 1, "lambda_l1": 2}}, "twice"),
        ({"params": {"boosting": "gbdt seed=4"}}, "a word"),
        ({"params": {"max_depth": None}}, "a word"),
        ({"monitor": "sharpe", "params": {"metrics": "l1"}}, "both choose the round"),
        ({"monitor": "sharpe", "params": {"boosting_type": "dart"}}, "earlier trees"),
        ({"alpha": 0.9}, "needs the objective"),
        ({"objective": "quantile", "alpha": 90}, "between 0 and 1"),
    ],
)
def test_bad_options_are_refused_on_loading(options, message):
    with pytest.raises(ValueError, match=message):
        LightGBM(**options)


def test_every_refused_name_is_one_of_lightgbms():
    for name in " ".join(REFUSED.values()).split():
        with pytest.raises(InputError, match="Remove it"):
            canonical({name: 1}, ())


def test_an_objective_for_amounts_is_refused_for_classes():
    with pytest.raises(ValueError, match="gives classes"):
        Study(label="direction", model={"objective": "huber"})


def test_a_value_that_lightgbm_refuses_is_bad_input():
    with pytest.raises(InputError, match="max_bin"):
        LightGBM(params={"max_bin": 1}).fit(shared_samples())


@pytest.mark.parametrize("alpha", [0.1, 0.8])
def test_a_quantile_covers_its_share(alpha):
    train, validation, test = parts(shared_samples())
    forecast = LightGBM(objective="quantile", alpha=alpha).fit(train, validation).forecast(test)
    assert np.mean(test.labels < forecast) == pytest.approx(alpha, abs=0.06)


def test_huber_resists_outliers_among_returns():
    samples = shared_samples()
    samples.all_labels[:] /= 1000
    samples.all_labels[::50] = 0.05
    l2, huber = (LightGBM(objective=loss, rounds=100).fit(samples) for loss in ("l2", "huber"))
    assert huber.forecast(samples).mean() < l2.forecast(samples).mean() / 2


@pytest.mark.parametrize("weighted", [False, True])
def test_shared_bins_give_the_trees_of_plain_lightgbm_on_the_same_bins(weighted):
    train, validation, test = parts(shared_samples(weighted))
    model = LightGBM(bagging_fraction=1, params={"max_bin": 31})
    fitted = PerSymbol.fit(model, train, validation.rows, SYMBOLS)
    params = model.model_dump(include={"learning_rate", "num_leaves", "min_data_in_leaf"})
    params |= {"lambda_l2": 1, "max_bin": 31, "early_stopping_round": 30, "verbosity": -1}
    bins = lightgbm.Dataset(train.shared[:1200], params=params)
    for half, own in enumerate(np.split(fitted.forecast(test), 2)):
        rows = [part.at(np.split(part.rows, 2)[half]) for part in (train, validation)]
        sets = [
            lightgbm.Dataset(p.features, p.labels, bins, p.weights, params=params) for p in rows
        ]
        theirs = lightgbm.train(params, sets[0], 500, sets[1:])
        np.testing.assert_allclose(own, theirs.predict(train.shared[1200:]))


def test_test_rows_shape_no_bin_and_no_binned_data_is_kept():
    def saved(samples):
        train, validation, _ = parts(samples)
        fitted = PerSymbol.fit(LightGBM(), train, validation.rows, SYMBOLS)
        assert not any(type(each) is lightgbm.Dataset for each in gc.get_objects())
        return [each.booster.model_to_string() for each in fitted.models.values()]

    other = shared_samples()
    other.shared[1200:] *= 100
    gc.collect()
    assert saved(shared_samples()) == saved(other)


def test_cores_and_batches_change_nothing(monkeypatch):
    train, validation, test = parts(shared_samples())
    expected = PerSymbol.fit(LightGBM(), train, validation.rows, SYMBOLS).forecast(test)
    monkeypatch.setattr("outsample.models.lightgbm.allowed_threads", lambda: 2)
    monkeypatch.setattr("outsample.models.lightgbm.BATCH", 100)
    again = PerSymbol.fit(LightGBM(), train, validation.rows, SYMBOLS).forecast(test)
    np.testing.assert_array_equal(again, expected)


@pytest.mark.parametrize("params", [{}, {"linear_tree": True}, {"zero_as_missing": True}])
def test_binning_in_batches_gives_the_same_forecasts(monkeypatch, params):
    train, validation, test = parts(shared_samples(weighted=True))
    model = LightGBM(params=params)

    def forecasts():
        each = PerSymbol.fit(model, train, validation.rows, SYMBOLS)
        return [each.forecast(test), model.fit(train, validation).forecast(test)]

    expected = forecasts()
    monkeypatch.setattr("outsample.models.binning.MOST_GATHERED", 100)
    np.testing.assert_allclose(forecasts(), expected)


@pytest.mark.parametrize("classes", [(), (0, 1), (-1, 0, 1)])
@pytest.mark.parametrize(("rounds", "checks"), [(40, 13), (10, 10)])
def test_a_score_chooses_the_round_and_stops_the_fit(classes, rounds, checks):
    samples = shared_samples()
    if classes:
        labels = samples.all_labels.round().clip(classes[0], classes[-1])
        samples = replace(samples, all_labels=labels, classes=classes)
    train, validation, _ = parts(samples)
    seen = []

    def highest_at_round_8(rows, outputs):
        assert rows is validation
        seen.append(outputs.copy())
        return -abs(len(seen) - 8) if len(seen) > 2 else None

    model = LightGBM(rounds=rounds, patience=5, monitor="sharpe").scored_by(highest_at_round_8)
    fitted = model.fit(train, validation)
    table = fitted.tables()["training"]
    assert table.height == len(seen) == checks
    assert table.filter("kept")["round"].item() == 8 < table["validation_loss"].arg_min() + 1
    np.testing.assert_allclose(fitted.forecast(validation), seen[7])
    np.testing.assert_allclose(LightGBM(rounds=8).fit(train).forecast(validation), seen[7])


def test_each_symbols_round_is_chosen_on_its_own_rows():
    train, validation, _ = parts(shared_samples())

    def score(rows, outputs):
        return -np.abs(rows.labels - outputs).mean()

    model = LightGBM(rounds=60, monitor="mae").scored_by(score)
    fitted = PerSymbol.fit(model, train, validation.rows, SYMBOLS)
    errors = [-score(rows, own.forecast(rows)) for _, own, rows in fitted.each(validation)]
    assert fitted.tables()["training"].filter("kept")["score"].to_list() == pytest.approx(errors)
