import numpy as np
from sklearn.preprocessing import StandardScaler

from outsample.transforms import Scaler


def test_matches_scikit_learn_and_gives_gaps_the_mean():
    features = np.random.default_rng(0).normal(5, 3, (50, 3))
    features[::7, 1] = np.nan
    expected = np.nan_to_num(StandardScaler().fit_transform(features))
    np.testing.assert_allclose(Scaler.fit(features).apply(features), expected)


def test_a_constant_or_empty_column_scales_to_zeros():
    scaler = Scaler.fit(np.full((30, 2), [0.1, np.nan], dtype=np.float32))
    assert scaler.apply(np.array([[7.0, 7.0]])).tolist() == [[0, 0]]
