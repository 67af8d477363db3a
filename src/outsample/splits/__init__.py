"""Splits: which rows train and which test, purged by when each row's label is known."""

from typing import Annotated

from pydantic import Field

from outsample.splits.forward import Holdout, WalkForward
from outsample.splits.spans import Fold, Spans

Split = Annotated[WalkForward | Holdout, Field(discriminator="kind")]

__all__ = ["Fold", "Holdout", "Spans", "Split", "WalkForward"]
