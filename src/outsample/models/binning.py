"""Samples as LightGBM's binned data. No test row has a say in the bins."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from outsample.core.samples import Samples
from outsample.models.base import Task

if TYPE_CHECKING:
    from lightgbm import Dataset


def binned(samples: Samples, params: dict[str, Any], like: "Dataset | None" = None) -> "Dataset":
    """With bins of its own, or those of `like`. The floats are let go as soon as it is made."""
    from lightgbm import Dataset

    data = Dataset(samples.features, samples.targets, like, samples.weights, params=params)
    return data.construct()


def all_shared(samples: Samples) -> bool:
    """Whether every feature in use is the same for all symbols."""
    return (
        samples.shared is not None and min(samples.columns or [0]) >= samples.all_features.shape[1]
    )


class SharedBins:
    """The moments that some tasks train or validate on, binned once for them all."""

    def __init__(self, tasks: Sequence[Task], params: dict[str, Any]) -> None:
        from lightgbm import Dataset

        samples = tasks[0].train
        assert samples.clock is not None
        assert samples.shared is not None
        self._clock, bar_of = samples.clock, np.full(len(samples.shared), -1)
        for task in tasks:
            for part in filter(None, (task.train, task.validation)):
                bar_of[self._clock[part.rows]] = part.rows
        self._places = np.cumsum(bar_of >= 0) - 1
        self._whole = Dataset(samples.at(bar_of[bar_of >= 0]).features, params=params).construct()

    def subset(self, samples: Samples, params: dict[str, Any]) -> "Dataset":
        """One symbol's rows, in order of time, with its own labels and weights."""
        places = self._places[self._clock[samples.rows]].tolist()
        data = self._whole.subset(places, params).construct()
        data.used_indices = None  # a Python object a row, and no longer needed
        return data.set_label(samples.targets).set_weight(samples.weights)
