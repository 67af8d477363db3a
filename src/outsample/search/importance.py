"""What a fitted model relies on, measured on rows that it has not seen. It chooses nothing."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.errors import import_extra
from outsample.core.samples import Samples
from outsample.core.startup import no_widget_warning
from outsample.models import Fitted

SHUFFLES = 3
MOST_SHUFFLED, MOST_EXPLAINED, FEWEST_SHUFFLED, BACKGROUND = 5000, 100, 100, 10  # rows


def permutation_importance(
    model: Fitted, test: Samples, seed: int = 0, among: int = 1, history: int = 1
) -> pl.DataFrame:
    """`feature, importance`: the rise in loss when a feature is shuffled, as a share of the loss.

    The loss is the squared error, of the probabilities where there are classes. The rows that can
    be afforded are shared `among` that many models, which read `history` bars for each.
    """
    test = _spread(test, max(MOST_SHUFFLED // among, FEWEST_SHUFFLED)).with_history(history)
    rng, features = np.random.default_rng(seed), test.all_features
    truth = np.eye(len(test.classes))[test.targets.astype(int)] if test.classes else test.labels

    def loss(shown: Floats) -> float:
        outputs = model.forecast(replace(test, all_features=shown))
        return float(np.mean(((outputs if test.classes else test.point(outputs)) - truth) ** 2))

    def shuffled(column: int) -> Floats:
        shown = features.copy()
        rng.shuffle(shown[:, column])
        return shown

    plain = loss(features)
    rises = [
        (fmean(loss(shuffled(column)) for _ in range(SHUFFLES)) - plain) / (plain or 1)
        for column in range(features.shape[1])
    ]
    return pl.DataFrame({"feature": test.names, "importance": rises})


def shap_values(
    model: Fitted, train: Samples, test: Samples, seed: int = 0, among: int = 1
) -> pl.DataFrame:
    """`feature, value, shap` for some test rows: each feature's part in the forecast.

    A row's parts add up to its forecast less the mean forecast of some training rows.
    """
    with no_widget_warning():
        shap = import_extra("shap", "explain")
    features = _spread(test, max(MOST_EXPLAINED // among, 1)).features

    def forecast(shown: Floats) -> Floats:
        return test.point(model.forecast(test.showing(shown)))

    explainer = shap.PermutationExplainer(forecast, _spread(train, BACKGROUND).features, seed=seed)
    calls = 2 * features.shape[1] + 1  # one order of the features, and its reverse
    parts = explainer(features, max_evals=calls, batch_size=calls, silent=True).values
    return pl.DataFrame(
        {"feature": test.names * len(features), "value": features.ravel(), "shap": parts.ravel()},
        nan_to_null=True,
    )


def _spread(samples: Samples, most: int) -> Samples:
    return samples.at(samples.rows[:: -(-len(samples) // most)])
