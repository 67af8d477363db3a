"""Choosing LightGBM's round by a validation score other than its own loss."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.cores import stop_if_asked
from outsample.core.samples import Samples
from outsample.core.scores import Scorer
from outsample.models.checkpoints import Checkpoints

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset
    from lightgbm.callback import CallbackEnv


def as_outputs(predicted: Any, samples: Samples) -> Floats:
    """Of two classes, LightGBM gives only the upper one's probability."""
    outputs = np.asarray(predicted)
    return np.column_stack([1 - outputs, outputs]) if len(samples.classes) == 2 else outputs


class ScoredRounds:
    """LightGBM keeps its validation forecasts up to date, so no round forecasts afresh."""

    def __init__(self, checkpoints: Checkpoints, scorer: Scorer, validation: Samples) -> None:
        self.checkpoints, self._scorer, self._validation = checkpoints, scorer, validation
        self._score: float | None = None
        self._kept_trees = 0

    def train(
        self, params: dict[str, Any], data: "Dataset", rounds: int, held: "Dataset"
    ) -> "Booster":
        import lightgbm

        return lightgbm.train(
            params, data, rounds, [held], feval=self._evaluate, callbacks=[self._check]
        )

    def table(self) -> pl.DataFrame:
        check = pl.int_range(1, pl.len() + 1)
        return self.checkpoints.table().select(check.alias("check"), check.alias("round"), pl.all())

    def _evaluate(self, predicted: Any, held: "Dataset") -> list[tuple[str, float, bool]]:
        """Kept aside, since a metric cannot be void."""
        self._score = self._scorer(self._validation, as_outputs(predicted, self._validation))
        return []

    def _check(self, state: "CallbackEnv") -> None:
        from lightgbm import Booster, EarlyStopException

        stop_if_asked()
        assert isinstance(state.model, Booster)
        assert state.evaluation_result_list
        if self.checkpoints.add(state.evaluation_result_list[0][2], self._score):
            self._kept_trees = state.model.current_iteration()  # A round with no split adds none.
        if self.checkpoints.stalled or state.iteration + 1 == state.end_iteration:
            raise EarlyStopException(self._kept_trees - 1, [])
