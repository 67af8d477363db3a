"""Choosing, among the states that a fit passes through, the best on the validation rows."""

from dataclasses import dataclass, field
from math import inf
from typing import Literal, Self

import polars as pl
from pydantic import NonNegativeInt, PrivateAttr

from outsample.core.errors import InputError
from outsample.core.scores import LOSSES, AmountScore, ClassScore, Scorer, TradingScore
from outsample.models.base import Learner


class Monitored(Learner):
    """A model that is checked on the validation tail as it learns."""

    validates = True

    monitor: Literal["loss"] | ClassScore | AmountScore | TradingScore = "loss"
    """The validation score that chooses the checkpoint and stops the fit."""
    min_trades: NonNegativeInt = 20
    """A trading score from fewer trades than this is void."""

    _scorer: Scorer | None = PrivateAttr(None)

    def scored_by(self, scorer: Scorer) -> Self:
        """A copy that works out its `monitor` with this function."""
        bound = self.model_copy()
        bound._scorer = scorer
        return bound

    @property
    def scorer(self) -> Scorer | None:
        if self.monitor != "loss" and self._scorer is None:
            raise InputError(
                f"monitor '{self.monitor}' is worked out by a study. To fit the model alone, "
                "give it a function with `scored_by`, or monitor the loss."
            )
        return self._scorer


@dataclass
class Checkpoints:
    """Any score beats a void one. The loss decides between equals, and where all are void.

    A void check with the lowest loss yet renews the patience. Otherwise a model that trades by
    chance at first, and then learns to be careful, would be stopped while it still improves.
    """

    monitor: str
    patience: int | None
    losses: list[float] = field(default_factory=list)
    scores: list[float | None] = field(default_factory=list)
    best: int = 0
    _gained: int = 0

    def add(self, loss: float, score: float | None) -> bool:
        """Whether this is the best so far. Higher scores are better."""
        learning = score is None and loss < min(self.losses, default=inf)
        self.losses.append(loss)
        self.scores.append(score)
        latest = len(self.losses) - 1
        self.best = max(self.best, latest, key=self._merit)
        if learning or self.best == latest:
            self._gained = latest
        return self.best == latest

    @property
    def stalled(self) -> bool:
        return self.patience is not None and len(self.losses) - self._gained > self.patience

    def table(self) -> pl.DataFrame:
        """`validation_loss, score, monitor, kept`, with scores as they are usually written."""
        checks = pl.DataFrame(
            [self.losses, self.scores], {"validation_loss": float, "score": float}, orient="col"
        )
        return checks.with_columns(
            pl.col("score") * (-1 if self.monitor in LOSSES else 1),
            monitor=pl.lit(self.monitor),
            kept=pl.int_range(pl.len()) == self.best,
        )

    def _merit(self, check: int) -> tuple[bool, float, float]:
        score = self.scores[check]
        return score is not None, score or 0.0, -self.losses[check]
