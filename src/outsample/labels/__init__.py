"""Labels: what a model learns to forecast, each with the time at which it is known."""

from typing import Annotated

from pydantic import Field

from outsample.labels.forward import Direction, ForwardReturn

Label = Annotated[ForwardReturn | Direction, Field(discriminator="kind")]

__all__ = ["Direction", "ForwardReturn", "Label"]
