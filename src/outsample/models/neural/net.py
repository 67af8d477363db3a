"""What the trainer needs of a network."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from outsample.core.arrays import Floats
from outsample.core.columns import looks_ahead
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.models.neural.heads import head_for
from outsample.models.neural.inputs import Inputs, volatility
from outsample.models.neural.options import Network
from outsample.models.neural.windows import Batch, ScaledWindows, Windows

LEAST_UNIT = 0.1  # of the usual one, since a still window says little of the next move


@dataclass(frozen=True)
class Shape:
    """What a network takes from its data. With its options, this is enough to build it again."""

    names: tuple[str, ...]
    classes: int
    steps: int
    of_price: bool
    symbols: tuple[str, ...]

    @classmethod
    def of(cls, samples: Samples) -> Self:
        path = samples.prices
        of_price, steps = path is not None and path.price is not None, path.steps if path else 1
        owners = np.unique(samples.owners()) if samples.symbols else ()
        symbols = tuple(dict.fromkeys(samples.symbols[owner] for owner in owners))
        return cls(samples.names, len(samples.classes), steps, of_price, symbols)


class Lesson(NamedTuple):
    """Where a training step stands."""

    progress: float
    """From 0 at the first step towards 1."""
    rng: np.random.Generator


class Net(nn.Module):
    """`forward` takes a batch, and gives what `head.loss` and `outputs` take."""

    usual_unit: Tensor

    def __init__(self, options: Network, shape: Shape) -> None:
        super().__init__()
        self.inputs = Inputs(shape.names, options.reads_prices * (1 + shape.of_price))
        self.head = head_for(options.hidden, shape.classes, shape.steps, options.levels)
        self.window, self.by_window = options.window, options.scales_by_window
        self.spared = [n for n, name in enumerate(self.inputs.names) if looks_ahead(name)[1]]
        self.register_buffer("usual_unit", torch.zeros(()))

    def adapt(self, train: Samples) -> None:
        """Take the scales of inputs and labels from the training rows."""
        self.inputs.adapt(train)
        units = self.units(train)
        self.usual_unit.fill_(float(np.median(units[units > 0])) if units.any() else 1)
        self.head.adapt(self._labels(train), train.weights)

    def windows(self, samples: Samples) -> Windows:
        recent, device = samples.with_history(self.window + 1), self.inputs.mean.device
        if not self.by_window:
            return Windows(recent, self.inputs.table(recent), self.window, device)
        table = self.inputs.standardised(recent)
        return ScaledWindows(recent, table, self.window, device, self.spared)

    def units(self, samples: Samples) -> Floats:
        """What each row's amount is learned in."""
        if samples.classes or not self.by_window:
            return np.ones(len(samples))
        usual = self.usual_unit.item()
        units: Floats = np.nan_to_num(volatility(samples, self.window), nan=usual)
        return units.clip(min=LEAST_UNIT * usual)

    def targets(self, samples: Samples) -> Floats:
        return self.head.targets(self._labels(samples))

    def outputs(self, raw: Tensor, units: Floats) -> Floats:
        """As a fitted model gives them."""
        return np.asarray((self.head.outputs(raw).T * units).T)

    def training_targets(self, train: Samples) -> Floats:
        return self.targets(train)

    def training_loss(self, batch: Batch, lesson: Lesson) -> Tensor:
        last = batch.places[:, -1]
        losses = self.head.loss(self(batch), batch.windows.targets[last])
        return batch.windows.mean(losses, last)

    def tables(self, test: Samples) -> dict[str, pl.DataFrame]:
        """What it has to show of these rows: tables whose last column can be averaged."""
        return {}

    def _labels(self, samples: Samples) -> Floats:
        path = samples.prices
        labels = path.ahead(samples.rows) if path and path.steps > 1 else samples.targets[:, None]
        if not np.isfinite(labels).all():
            raise InputError(
                "A label is missing or infinite, which would make the loss NaN. Leave its row out."
            )
        return np.asarray(labels / self.units(samples)[:, None])
