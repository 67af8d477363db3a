"""The last layer of a network, and its loss. Each starts as the naive forecast."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outsample.core.arrays import Floats

# In deviations. The Huber loss's minimiser is off its quantile by at most half of this.
HUBER = 0.05


class Head(nn.Module):
    """`forward` takes states, and adds two axes: steps ahead, and each step's numbers."""

    def __init__(self, hidden: int, steps: int, width: int) -> None:
        super().__init__()
        self.linear, self.steps = nn.Linear(hidden, steps * width), steps
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, states: Tensor) -> Tensor:
        raw: Tensor = self.linear(states).unflatten(-1, (self.steps, -1))
        return raw

    @abstractmethod
    def adapt(self, labels: Floats, weights: Floats | None) -> None:
        """To the training labels, of which there is one for each row and step."""

    def targets(self, labels: Floats) -> Floats:
        """As `loss` takes them."""
        return labels

    @abstractmethod
    def loss(self, raw: Tensor, targets: Tensor) -> Tensor:
        """For each row."""

    @abstractmethod
    def outputs(self, raw: Tensor) -> Floats:
        """As a fitted model gives them."""

    def calibrate(self, raw: Tensor, targets: Tensor) -> None:
        """Correct what the validation rows show to be off."""


class Classes(Head):
    def adapt(self, labels: Floats, weights: Floats | None) -> None:
        counts = np.bincount(labels[:, 0].astype(int), weights, self.linear.out_features) + 1
        self.linear.bias.data.copy_(torch.from_numpy(np.log(counts / counts.sum())))

    def loss(self, raw: Tensor, targets: Tensor) -> Tensor:
        return -raw.log_softmax(-1).gather(-1, targets.long()[..., None])[..., 0, 0]

    def outputs(self, raw: Tensor) -> Floats:
        return raw[:, 0].cpu().double().softmax(-1).numpy()


class Values(Head):
    """Amounts are standardised, each step by itself."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, hidden: int, steps: int, width: int = 1) -> None:
        super().__init__(hidden, steps, width)
        self.register_buffer("mean", torch.zeros(steps))
        self.register_buffer("deviation", torch.ones(steps))

    def adapt(self, labels: Floats, weights: Floats | None) -> None:
        self.mean.copy_(torch.from_numpy(labels.mean(axis=0)))
        self.deviation.copy_(torch.from_numpy(labels.std(axis=0).clip(min=1e-12)))

    def targets(self, labels: Floats) -> Floats:
        centred = labels - self.mean.numpy(force=True)
        return np.asarray(centred / self.deviation.numpy(force=True))

    def loss(self, raw: Tensor, targets: Tensor) -> Tensor:
        return (raw[..., 0] - targets).square().mean(-1)

    def outputs(self, raw: Tensor) -> Floats:
        amounts = (raw * self.deviation[:, None] + self.mean[:, None]).cpu().double().numpy()
        return amounts[:, 0, 0] if amounts.shape[1:] == (1, 1) else amounts


class Quantiles(Values):
    """The median, and gaps above zero from each quantile to the next, so that none cross."""

    levels: Tensor
    usual: Tensor
    stretch: Tensor

    def __init__(self, hidden: int, steps: int, levels: tuple[float, ...]) -> None:
        super().__init__(hidden, steps, len(levels))
        self._middle = levels.index(0.5)
        self.register_buffer("levels", torch.tensor(levels))
        self.register_buffer("usual", torch.zeros(steps, len(levels)))
        self.register_buffer("stretch", torch.ones(steps, len(levels)))

    def adapt(self, labels: Floats, weights: Floats | None) -> None:
        super().adapt(labels, weights)
        usual = np.quantile(self.targets(labels), self.levels.numpy(force=True), axis=0)
        self.usual.copy_(torch.from_numpy(usual.T))

    def forward(self, states: Tensor) -> Tensor:
        raw, middle = super().forward(states), self._middle
        sizes = functional.softplus(raw[..., 1:]) / np.log(2)
        rising = functional.pad(sizes * self.usual.diff().clamp(min=1e-3), (1, 0)).cumsum(-1)
        return rising + (raw[..., 0] + self.usual[:, middle] - rising[..., middle])[..., None]

    def loss(self, raw: Tensor, targets: Tensor) -> Tensor:
        """The level weighs the Huber loss from outside: inside, it would move the minimiser."""
        truth = targets[..., None].expand_as(raw)
        sizes = functional.smooth_l1_loss(raw, truth, reduction="none", beta=HUBER)
        return (sizes * torch.where(truth > raw, self.levels, 1 - self.levels)).mean((-2, -1))

    def calibrate(self, raw: Tensor, targets: Tensor) -> None:
        """Stretch each quantile from the median until it holds its share of that side's rows."""
        quantiles, truth = raw.numpy(force=True), targets.numpy(force=True)[..., None]
        median, shares = quantiles[..., [self._middle]], (2 * self.levels - 1).abs().tolist()
        with np.errstate(all="ignore"):
            ratios = (truth - median) / (quantiles - median)
        for step, level in np.ndindex(*self.stretch.shape):
            own = ratios[:, step, level]
            own = own[np.isfinite(own) & (own > 0)]
            enough = len(own) * (1 - shares[level]) >= 2 and level != self._middle
            found = np.quantile(own, shares[level], method="weibull") if enough else 1
            self.stretch[step, level] = float(found)

    def outputs(self, raw: Tensor) -> Floats:
        median = raw[..., [self._middle]]
        stretched = (median + (raw - median) * self.stretch).sort().values
        return super().outputs(torch.cat([median, stretched], -1))


def head_for(hidden: int, classes: int, steps: int, levels: tuple[float, ...]) -> Head:
    if classes:
        return Classes(hidden, 1, classes)
    return Quantiles(hidden, steps, levels) if levels else Values(hidden, steps)
