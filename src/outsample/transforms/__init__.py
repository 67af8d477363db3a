"""Transforms: changes to features that are fitted, on training rows only."""

from typing import Annotated

from pydantic import Field

from outsample.transforms.difference import Difference
from outsample.transforms.fitted import FittedTransforms, fit_transforms
from outsample.transforms.frames import transform_features
from outsample.transforms.min_max import MinMax
from outsample.transforms.robust import Robust
from outsample.transforms.scaler import Scaler

Transform = Annotated[Difference | Robust | MinMax, Field(discriminator="kind")]

__all__ = [
    "Difference",
    "FittedTransforms",
    "MinMax",
    "Robust",
    "Scaler",
    "Transform",
    "fit_transforms",
    "transform_features",
]
