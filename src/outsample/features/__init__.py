"""Features: columns that read only what is known at their row's `end`."""

from typing import Annotated

from pydantic import Field

from outsample.features.base import compute_features
from outsample.features.columns import Columns
from outsample.features.indicator import Indicator
from outsample.features.outside import Outside
from outsample.features.python import Python
from outsample.features.returns import Returns, VolumeChange
from outsample.features.rolling import Deviation, Relative, Ulcer

Feature = Annotated[
    Returns | VolumeChange | Indicator | Ulcer | Deviation | Relative | Columns | Outside | Python,
    Field(discriminator="kind"),
]

__all__ = [
    "Columns",
    "Deviation",
    "Feature",
    "Indicator",
    "Outside",
    "Python",
    "Relative",
    "Returns",
    "Ulcer",
    "VolumeChange",
    "compute_features",
]
