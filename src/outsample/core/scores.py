"""The names of the scores by which trials and checkpoints are chosen."""

from collections.abc import Callable
from typing import Literal

from outsample.core.arrays import Floats
from outsample.core.samples import Samples

ClassScore = Literal["log_loss", "brier", "auc", "accuracy", "f1"]
AmountScore = Literal["rmse", "mae", "correlation", "hit_rate", "pinball"]
TradingScore = Literal["sharpe", "sortino", "return_on_risk", "total_return"]

LOSSES = ("log_loss", "brier", "rmse", "mae", "pinball")

Scorer = Callable[[Samples, Floats], float | None]
"""Scores a model's outputs for some rows, higher for better. None where the score is void."""
