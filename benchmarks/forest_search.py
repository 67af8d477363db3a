"""The 288 settings of `eth-trend-forest`, searched on 1,000 rows under purged 4-fold validation.

`--quick` keeps every setting, with 2 trees a forest instead of 100. Both sides may use every core.
"""

import sys
from time import perf_counter

import numpy as np
import polars as pl
from scipy.signal import lfilter
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

from benchmarks import Timing
from outsample import Study
from outsample.data import Data, Simulated
from outsample.study.problem import pose
from outsample.study.progress import Progress
from outsample.study.tuner import Tuner
from outsample.study.variants import vary
from outsample.study.workshop import open_workshop
from outsample.work import Work

ROWS, TEST_ROWS = 1000, 20_000  # A long test, so that AUC measures the choice rather than luck.
PEER_NAMES = {
    "model.forests": "n_estimators",
    "model.forest_features": "max_features",
    "model.replace_features": "bootstrap_features",
    "model.depth": "estimator__max_depth",
    "model.split_features": "estimator__max_features",
    "model.leaf_rows": "estimator__min_samples_leaf",
}


def _trending_bars() -> pl.DataFrame:
    """A random market with a slowly wandering drift, so that there is something to learn."""
    bars = Simulated(periods=ROWS + TEST_ROWS + 300, every="1m", weekdays=False).bars()
    shocks = np.random.default_rng(1).normal(size=bars.height)
    drift = lfilter([0.25 * bars["close"].pct_change().std()], [1, -0.9], shocks)
    return bars.with_columns(pl.col("open", "high", "low", "close") * np.exp(drift.cumsum()))


def _bagged(trees: int) -> BaggingClassifier:
    forest = RandomForestClassifier(trees, class_weight="balanced")
    return BaggingClassifier(forest, random_state=1)


def run(quick: bool) -> list[Timing]:
    trees = 2 if quick else 100
    study = Study.load("eth-trend-forest", changes={"model.trees": trees})
    problem = pose(study, Data().load(_trending_bars()))
    rows = problem.labelled(problem.samples.rows)
    train, test = problem.samples.at(rows[:ROWS]), problem.samples.at(rows[-TEST_ROWS:])
    study.model.fit(train).forecast(train)  # Compiles the loops.

    started = perf_counter()
    with open_workshop(study, problem.market, Work(), Progress()) as shop:
        chosen = Tuner(shop).search(train.rows, test.rows, 1).best.settings
    ours_s = perf_counter() - started

    grid = {
        PEER_NAMES[path]: [None if value == "all" else value for value in values]
        for path, values in study.tune.space.items()
    }
    folds = study.tune.split.split(problem.labels[train.rows])
    search = GridSearchCV(_bagged(trees), grid, scoring="roc_auc", cv=folds, n_jobs=-1, refit=False)
    started = perf_counter()
    search.fit(train.features, train.targets)
    peer_s = perf_counter() - started
    assert np.isfinite(search.best_score_), "A fold has only one class."

    # Each side's choice is tested at full size.
    ours = vary(study, chosen | {"model.trees": 100}).model.fit(train)
    peer = _bagged(100).set_params(**search.best_params_).fit(train.features, train.targets)
    ours_auc = roc_auc_score(test.targets, ours.forecast(test)[:, 1])
    peer_auc = roc_auc_score(test.targets, peer.predict_proba(test.features)[:, 1])
    result = f"Test AUC {ours_auc:.4f} in {ours_s:.1f} s; peer {peer_auc:.4f} in {peer_s:.1f} s."
    print(result, file=sys.stderr)
    # With 2 trees a forest, the seed alone moves the AUC of the choice by 0.02.
    assert quick or ours_auc > peer_auc - 0.01, result
    return [Timing("forest_search", "scikit-learn", ours_s, peer_s)]
