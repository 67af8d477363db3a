"""Features: columns that read only what is known at their row's `end`."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from outsample.features.base import compute_features
from outsample.features.calendar import Calendar
from outsample.features.candle import OpenToClose, Range
from outsample.features.columns import Columns
from outsample.features.cross_asset import CrossAsset
from outsample.features.indicator import Indicator
from outsample.features.outside import Outside
from outsample.features.python import Python
from outsample.features.rank import Rank, Rankable
from outsample.features.returns import Returns, VolumeChange
from outsample.features.rolling import Deviation, Relative, Ulcer

Feature = Annotated[Rankable | Rank, Field(discriminator="kind")]


def unwrapped(features: Iterable[Feature]) -> list[Rankable]:
    """The features, with what each `rank` ranks in its place."""
    return [part for step in features for part in (step.of if isinstance(step, Rank) else [step])]


__all__ = [
    "Calendar",
    "Columns",
    "CrossAsset",
    "Deviation",
    "Feature",
    "Indicator",
    "OpenToClose",
    "Outside",
    "Python",
    "Range",
    "Rank",
    "Relative",
    "Returns",
    "Ulcer",
    "VolumeChange",
    "compute_features",
    "unwrapped",
]
