"""What the trainer needs of a network."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from torch import Tensor, nn

from outsample.core.arrays import Floats
from outsample.core.samples import Samples
from outsample.models.neural.heads import head_for
from outsample.models.neural.inputs import Inputs
from outsample.models.neural.options import Network
from outsample.models.neural.windows import Batch, Windows


@dataclass(frozen=True)
class Shape:
    """What a network takes from its data. With its options, this is enough to build it again."""

    names: tuple[str, ...]
    classes: int
    steps: int
    of_price: bool

    @classmethod
    def of(cls, samples: Samples) -> Self:
        path = samples.prices
        of_price = path is not None and path.price is not None
        return cls(samples.names, len(samples.classes), path.steps if path else 1, of_price)


class Lesson(NamedTuple):
    """Where a training step stands."""

    progress: float
    """From 0 at the first step towards 1."""
    rng: np.random.Generator


class Net(nn.Module):
    """`forward` takes a batch, and gives what `head.loss` and `head.outputs` take."""

    def __init__(self, options: Network, shape: Shape) -> None:
        super().__init__()
        self.inputs = Inputs(shape.names, options.reads_prices)
        self.head = head_for(options.hidden, shape.classes, shape.steps, options.levels)
        self.window = options.window

    def adapt(self, train: Samples) -> None:
        """Take the scales of inputs and labels from the training rows."""
        self.inputs.adapt(train)
        self.head.adapt(train)

    def windows(self, samples: Samples, targets: Floats | None = None) -> Windows:
        recent = samples.with_history(self.window + 1)
        device = self.inputs.mean.device
        return Windows(recent, self.inputs.table(recent), self.window, targets, device)

    def training_targets(self, train: Samples) -> Floats:
        return self.head.targets(train)

    def training_loss(self, batch: Batch, lesson: Lesson) -> Tensor:
        last = batch.places[:, -1]
        losses = self.head.loss(self(batch), batch.windows.targets[last])
        return batch.windows.mean(losses, last)

    def tables(self, test: Samples) -> dict[str, pl.DataFrame]:
        """What it has to show of these rows: tables whose last column can be averaged."""
        return {}
