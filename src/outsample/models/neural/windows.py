"""Windows of bars, gathered by index from one tensor as each batch needs them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from outsample.core.arrays import Floats
from outsample.core.samples import Samples

BARS_AT_ONCE = 16_384  # in the windows of a batch that is only forecast


class Batch(NamedTuple):
    inputs: Tensor
    """Windows, bars from the oldest, inputs."""
    places: Tensor
    """Each of those bars' row in the tensors of `windows`."""
    windows: "Windows"


class Windows:
    """One window for each of the samples' rows. Only those rows have a target and a weight.

    The last row of each tensor is blank, and pads a window that would reach past its symbol.
    """

    def __init__(
        self,
        samples: Samples,
        table: Floats,
        window: int,
        targets: Floats | None,
        device: torch.device,
    ) -> None:
        self.device, self._blank = device, len(table)
        self.table = self._padded(table, slice(-1))
        self.rows = torch.tensor(samples.rows, dtype=torch.int64, device=device)
        self._starts = torch.tensor(samples.starts(), dtype=torch.int64, device=device)
        self._offsets = torch.arange(1 - window, 1, device=device)
        if targets is not None:
            weights = np.ones(len(samples)) if samples.weights is None else samples.weights
            self.targets = self._padded(targets, samples.rows)
            self.weights = self._padded(weights, samples.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def batch(self, chosen: Tensor | slice) -> Batch:
        places = self.rows[chosen, None] + self._offsets
        places = places.masked_fill_(places < self._starts[chosen, None], self._blank)
        return Batch(torch.embedding(self.table, places), places, self)

    def in_order(self) -> Iterator[Batch]:
        size = max(BARS_AT_ONCE // len(self._offsets), 1)
        return (self.batch(slice(first, first + size)) for first in range(0, len(self), size))

    def mean(self, losses: Tensor, places: Tensor) -> Tensor:
        weights = self.weights[places]
        return (losses * weights).sum() / weights.sum().clamp(min=1e-12)

    def _padded(self, values: Floats, rows: np.ndarray | slice) -> Tensor:
        whole = np.zeros((self._blank + 1, *values.shape[1:]), np.float32)
        whole[rows] = values
        return torch.from_numpy(whole).to(self.device)
