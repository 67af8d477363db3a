from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler
from statsmodels.tsa.stattools import adfuller

from outsample import InputError
from outsample.core.samples import Samples
from outsample.transforms import (
    Difference,
    FittedTransforms,
    MinMax,
    Robust,
    fit_transforms,
    transform_features,
)

ALL = [Difference(), Robust(window=9), MinMax()]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def samples_of(rows=slice(None), firsts=None, **columns):
    table = np.column_stack(list(columns.values())).astype(np.float32)
    firsts = None if firsts is None else np.array(firsts)
    every = np.arange(len(table))
    return Samples(every[rows], tuple(columns), table, np.zeros(len(table)), firsts=firsts)


def mixed(rows=slice(None), firsts=None):
    return samples_of(rows, firsts, walk=noise(600).cumsum(), calm=noise(600, seed=1))


def decisions(samples, step=ALL[0]):
    table = fit_transforms([step], samples)[0].tables()["differenced"]
    return {name: (p_value, changed) for name, p_value, changed in table.rows()}


@pytest.mark.filterwarnings("ignore:adfuller currently returns")
def test_p_values_match_statsmodels_on_the_training_rows():
    train = mixed(slice(400))
    for name, (p_value, changed) in decisions(train).items():
        expected = adfuller(train.feature(name)[:400].astype(float), maxlag=12)[1]
        # The two libraries turn the same statistic into a p-value by different tables.
        assert (p_value, changed) == (pytest.approx(expected, abs=0.005), name == "walk")
    assert not decisions(train, Difference(level=0.999))["walk"][1]


def test_differences_never_cross_symbols_or_gaps():
    walk = noise(600).cumsum()
    walk[[50, 51, 400]] = np.nan
    train = samples_of(firsts=[0, 300], walk=walk, calm=noise(600))
    changed = fit_transforms([Difference()], train)[1]
    expected = pd.Series(train.feature("walk")).groupby(np.arange(600) >= 300).diff()
    np.testing.assert_array_equal(changed.feature("walk"), expected)
    np.testing.assert_array_equal(changed.feature("calm"), train.feature("calm"))


@pytest.mark.parametrize(("walks", "symbols"), [(1, 3), (2, 3), (1, 2), (3, 4)])
def test_most_symbols_decide_for_all(walks, symbols):
    # Far apart, so that the symbols end to end would look like a walk.
    each = noise(symbols, 300) + 1000 * np.arange(symbols)[:, None]
    each[:walks] = noise(walks, 300).cumsum(axis=1) + 0.3 * np.arange(300)
    train = samples_of(firsts=300 * np.arange(symbols), x=each.ravel())
    assert decisions(train)["x"][1] == (walks > symbols / 2)


def test_a_long_series_is_judged_over_its_whole_span():
    walk = noise(1_000_000).cumsum()
    slow = pd.Series(noise(1_000_000)).ewm(span=4000).mean()
    found = decisions(samples_of(walk=walk, slow=slow))
    assert (found["walk"][1], found["slow"][1]) == (True, False)


def test_odd_features_are_not_differenced():
    count = np.arange(500)
    train = samples_of(
        constant=np.full(500, 0.1),
        empty=np.full(500, np.nan),
        few=np.where(count < 10, count, np.nan),
        cycle=count % 5,
        flag=count == 250,
    )
    found = decisions(train)
    assert not any(changed for _, changed in found.values())
    assert [found[name][0] for name in ("constant", "empty", "few")] == [None] * 3
    changed = fit_transforms(ALL, train)[1]
    assert not changed.feature("constant").any()
    np.testing.assert_array_equal(np.isfinite(changed.features), np.isfinite(train.features))


def test_robust_matches_a_slow_twin():
    values = np.where(noise(200, seed=2) > 1.5, np.nan, noise(200).cumsum()).astype(np.float32)
    values[60:66] = 1
    expected = np.full(200, np.nan)
    for row in np.flatnonzero(~np.isnan(values)):
        window = values[max(row - 8, row // 120 * 120) : row + 1].astype(float)
        offsets = window - np.nanmedian(window)
        spread = np.nanmedian(abs(offsets)) or np.nanmean(abs(offsets)) or 1
        expected[row] = offsets[-1] / spread
    changed = fit_transforms([Robust(window=9)], samples_of(firsts=[0, 120], x=values))[1]
    np.testing.assert_allclose(changed.feature("x"), expected, rtol=1e-3, atol=1e-4)


def test_min_max_matches_scikit_learn():
    train = mixed(slice(50, 200))
    expected = MinMaxScaler().fit(train.features).transform(train.all_features)
    ours = fit_transforms([MinMax()], train)[1].all_features
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_no_value_becomes_infinite():
    huge = samples_of(slice(2), x=[0, 1e-30, 3e38])
    np.testing.assert_array_equal(fit_transforms([MinMax()], huge)[1].feature("x"), [0, 1, np.nan])


def test_other_rows_teach_nothing_and_later_ones_change_nothing():
    train = mixed(slice(300))
    before, other = train.all_features.copy(), train.all_features.copy()
    other[300:] = 1e4 * other[300:, ::-1]
    fitted, changed = fit_transforms(ALL, train)
    again, changed_again = fit_transforms(ALL, replace(train, all_features=other))
    assert again == fitted
    np.testing.assert_array_equal(changed_again.features, changed.features)
    np.testing.assert_array_equal(train.all_features, before)


def test_shared_features_change_as_one_symbols_own_would():
    alone = mixed(slice(400))
    both = Samples(
        np.r_[:400, 600:900],
        ("own", *alone.names),
        noise(1100, 1).astype(np.float32),
        np.zeros(1100),
        shared=alone.all_features,
        clock=np.r_[:600, 100:600],
        firsts=np.array([0, 600]),
    )
    assert decisions(both)["walk"] == decisions(alone)["walk"]
    expected = fit_transforms(ALL, alone)[1].all_features
    np.testing.assert_array_equal(fit_transforms(ALL, both)[1].shared, expected)


def test_only_the_named_and_never_the_known_in_advance_are_changed():
    walk = noise(300).cumsum()
    train = samples_of(a=walk, b=walk, a_ahead_1=walk)

    def touched(step):
        return (fit_transforms([step], train)[1].features != train.features).any(axis=0).tolist()

    assert touched(Difference()) == touched(Robust()) == [True, True, False]
    assert touched(MinMax()) == [True, True, True]
    for kind in (Difference, Robust, MinMax):
        assert touched(kind(names=["b"])) == [False, True, False]
    with pytest.raises(InputError, match="known in advance"):
        touched(Robust(names=["a_ahead_1"]))
    with pytest.raises(InputError, match=r"no feature 'A'\. Did you mean 'a'"):
        touched(MinMax(names=["A"]))


def test_stored_transforms_need_just_their_history_of_new_bars():
    train = mixed(slice(300))
    fitted, changed = fit_transforms(ALL, train)
    fitted.save(Path())
    loaded = FittedTransforms.load(Path())

    def latest(bars):
        recent = samples_of(**{name: train.feature(name)[-bars:] for name in ("calm", "walk")})
        return loaded.apply(recent).all_features[-1, ::-1].tolist()

    assert (loaded, loaded.history) == (fitted, 10)
    assert latest(10) == changed.all_features[-1].tolist() != latest(9)
    with pytest.raises(InputError, match="no feature 'walk'"):
        loaded.apply(samples_of(calm=noise(20)))
    Path("transforms.json").write_text('{"changes": [{"kind": "robust"}]}')
    with pytest.raises(InputError, match="damaged"):
        FittedTransforms.load(Path())


def test_frames_are_transformed_as_samples_are():
    train = mixed(np.r_[:200, 300:500], firsts=[0, 300])
    frame = pd.DataFrame(train.all_features, columns=train.names)
    ours = transform_features(ALL, frame, train.rows, pd.Series(["A"] * 300 + ["B"] * 300))
    assert ours["walk"].null_count() == 2
    np.testing.assert_array_equal(ours, fit_transforms(ALL, train)[1].all_features)
    with pytest.raises(InputError, match="rows together"):
        transform_features(ALL, frame, slice(100), ["A", "B"] * 300)
