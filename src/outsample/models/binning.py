"""Samples as LightGBM's binned data. No test row has a say in the bins."""

import ctypes
import sys
from collections.abc import Sequence
from dataclasses import replace
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from outsample.core.samples import Samples
from outsample.models.base import Task

if TYPE_CHECKING:
    from lightgbm import Dataset

MOST_GATHERED = 100_000_000  # cells of features. More are binned a batch at a time.
SAMPLE = 200_000  # rows that decide the bins, as by LightGBM's default


def binned(samples: Samples, params: dict[str, Any], like: "Dataset | None" = None) -> "Dataset":
    """With bins of its own, or those of `like`. The floats are let go as soon as it is made."""
    from lightgbm import Dataset

    if len(samples) * len(samples.names) <= MOST_GATHERED:
        features: Any = samples.features
    else:
        features = _in_batches(samples)
        if like is None:
            size = min(int(params.get("bin_construct_sample_cnt", SAMPLE)), len(samples))
            some = samples.at(samples.rows[np.arange(size) * len(samples) // size])
            like = Dataset(some.features, params=params).construct()
            release_freed()
    return Dataset(features, samples.targets, like, samples.weights, params=params).construct()


def release_freed() -> None:
    """glibc keeps what LightGBM frees, which grows to a gigabyte over a few large folds."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _in_batches(samples: Samples) -> Any:
    import lightgbm

    class Batches(lightgbm.Sequence):
        batch_size = 16_384

        def __len__(self) -> int:
            return len(samples)

        def __getitem__(self, part: Any) -> Any:
            return samples.at(samples.rows[part]).features

    return Batches()


def all_shared(samples: Samples) -> bool:
    """Whether every feature in use is the same for all symbols."""
    return (
        samples.shared is not None and min(samples.columns or [0]) >= samples.all_features.shape[1]
    )


class SharedBins:
    """The moments that some tasks train or validate on, binned once for them all."""

    def __init__(self, tasks: Sequence[Task], params: dict[str, Any]) -> None:
        samples = replace(tasks[0].train, all_weights=None)
        assert samples.clock is not None
        assert samples.shared is not None
        self._clock, bar_of = samples.clock, np.full(len(samples.shared), -1)
        for task in tasks:
            for part in filter(None, (task.train, task.validation)):
                bar_of[self._clock[part.rows]] = part.rows
        self._one_at_a_time = Lock()
        self._places = np.cumsum(bar_of >= 0) - 1
        self._whole = binned(samples.at(bar_of[bar_of >= 0]), params)

    def subset(self, samples: Samples, params: dict[str, Any]) -> "Dataset":
        """One symbol's rows, in order of time, with its own labels and weights."""
        places = self._places[self._clock[samples.rows]].tolist()
        with self._one_at_a_time:
            data = self._whole.subset(places, params).construct()
        data.used_indices = None  # a Python object a row, and no longer needed
        return data.set_label(samples.targets).set_weight(samples.weights)
