"""Splits: which rows train and which test, purged by when each row's label is known."""

from typing import Annotated

from pydantic import Field

from outsample.splits.forward import Holdout, WalkForward
from outsample.splits.packed import Packed, PackedFolds
from outsample.splits.purged import Combinatorial, PurgedKFold
from outsample.splits.spans import Fold, Spans

Split = Annotated[WalkForward | Holdout | PurgedKFold | Combinatorial, Field(discriminator="kind")]

__all__ = [
    "Combinatorial",
    "Fold",
    "Holdout",
    "Packed",
    "PackedFolds",
    "PurgedKFold",
    "Spans",
    "Split",
    "WalkForward",
]
