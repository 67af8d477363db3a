"""Purged 5-fold with an embargo, on a million minute rows whose labels last up to an hour."""

import numpy as np
import pandas as pd
import polars as pl
import purgedcv

from benchmarks import Timing, best_time
from outsample.splits import PurgedKFold


def run(quick: bool) -> list[Timing]:
    rows = 100_000 if quick else 1_000_000
    decided = pd.Series(pd.date_range("2020-01-01", periods=rows, freq="min", unit="us"))
    # Its spans are half open and ours closed. Ending between two rows, they mean the same.
    seconds = 60 * np.random.default_rng(0).integers(1, 60, rows) + 30
    known = decided + pd.to_timedelta(seconds, unit="s")
    labels = pl.DataFrame({"end": decided, "known_at": known})

    def ours():
        return PurgedKFold(folds=5, embargo=0.01).split(labels)

    def peer():
        splitter = purgedcv.PurgedKFold(
            5, prediction_times=decided, evaluation_times=known, embargo=f"{rows // 100}min"
        )
        return list(splitter.split(np.empty((rows, 1))))

    for (train, test), (peer_train, peer_test) in zip(ours(), peer(), strict=True):
        np.testing.assert_array_equal(test, peer_test)
        np.testing.assert_array_equal(train, peer_train)
    return [Timing("splits", "purgedcv", best_time(ours), best_time(peer, 1))]
