"""Labels: what a model learns to forecast, each with the time at which it is known."""

from typing import Annotated

from pydantic import Field

from outsample.labels.barrier import TripleBarrier
from outsample.labels.basket import Column, ResidualReturn
from outsample.labels.forward import Direction, ForwardReturn
from outsample.labels.price import Price
from outsample.labels.trailing import Momentum, MovingAverage
from outsample.labels.trends import LocalExtrema, TrendScan

Label = Annotated[
    ForwardReturn
    | Direction
    | Price
    | Momentum
    | MovingAverage
    | LocalExtrema
    | TrendScan
    | TripleBarrier
    | ResidualReturn
    | Column,
    Field(discriminator="kind"),
]

__all__ = [
    "Column",
    "Direction",
    "ForwardReturn",
    "Label",
    "LocalExtrema",
    "Momentum",
    "MovingAverage",
    "Price",
    "ResidualReturn",
    "TrendScan",
    "TripleBarrier",
]
