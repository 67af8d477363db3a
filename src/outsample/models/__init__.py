"""Models: fit on training rows, and forecast others."""

from typing import Annotated

from pydantic import Field

from outsample.models.base import Fitted, Learner
from outsample.models.given import Given
from outsample.models.lightgbm import LightGBM
from outsample.models.linear import Linear

Model = Annotated[Given | Linear | LightGBM, Field(discriminator="kind")]

__all__ = ["Fitted", "Given", "Learner", "LightGBM", "Linear", "Model"]
