"""Windows of bars, gathered by index from one tensor as each batch needs them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from outsample.core.arrays import Floats
from outsample.core.samples import Samples
from outsample.models.neural.inputs import FURTHEST

# In the windows of a batch that is only forecast. A processor wants them in its cache.
BARS_AT_ONCE, BARS_AT_ONCE_ON_GPU = 8192, 131_072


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

    targets: Tensor
    weights: Tensor
    symbols: Tensor

    def __init__(self, samples: Samples, table: Floats, window: int, device: torch.device) -> None:
        self.device, self._samples, self._blank = device, samples, len(table)
        self.table = self._padded(table, slice(-1))
        self.rows = torch.tensor(samples.rows, dtype=torch.int64, device=device)
        self._starts = torch.tensor(samples.starts(), dtype=torch.int64, device=device)
        self._offsets = torch.arange(1 - window, 1, device=device)

    def __len__(self) -> int:
        return len(self.rows)

    def aim_at(self, targets: Floats) -> None:
        rows, weights = self._samples.rows, self._samples.weights
        self.targets = self._padded(targets, rows)
        self.weights = self._padded(np.ones(len(rows)) if weights is None else weights, rows)

    def number_symbols(self, known: Sequence[str]) -> None:
        """From 1, by their place among `known`. Any other is 0."""
        samples, numbers = self._samples, {name: place for place, name in enumerate(known, 1)}
        own = np.array([numbers.get(name, 0) for name in samples.symbols] or [0])
        self.symbols = self._padded(own.take(samples.owners(), mode="clip"), samples.rows).long()

    def batch(self, chosen: Tensor | slice) -> Batch:
        places = self.rows[chosen, None] + self._offsets
        places = places.masked_fill_(places < self._starts[chosen, None], self._blank)
        return Batch(self._gather(places), places, self)

    def in_order(self) -> Iterator[Batch]:
        bars = BARS_AT_ONCE if self.device.type == "cpu" else BARS_AT_ONCE_ON_GPU
        size = max(bars // len(self._offsets), 1)
        return (self.batch(slice(first, first + size)) for first in range(0, len(self), size))

    def mean(self, losses: Tensor, places: Tensor) -> Tensor:
        weights = self.weights[places]
        return (losses * weights).sum() / weights.sum().clamp(min=1e-12)

    def _gather(self, places: Tensor) -> Tensor:
        return torch.embedding(self.table, places)

    def _padded(self, values: Floats, rows: np.ndarray | slice) -> Tensor:
        whole = np.zeros((self._blank + 1, *values.shape[1:]), np.float32)
        whole[rows] = values
        return torch.from_numpy(whole).to(self.device)


class ScaledWindows(Windows):
    """Each window less its own median, over its own MAD. A gap takes the median."""

    def __init__(
        self, samples: Samples, table: Floats, window: int, device: torch.device, spared: list[int]
    ) -> None:
        """The columns `spared` stay as they are."""
        from outsample.transforms.windowed import rolling_centre_spread

        super().__init__(samples, table, window, device)
        self.table[-1] = torch.nan
        centre, spread = rolling_centre_spread(table, samples.firsts, window)
        centre[:, spared], spread[:, spared] = 0, 1
        self._centre = self._padded(centre, slice(-1))
        self._spread = self._padded(np.where(spread > 0, spread, 1), slice(-1))

    def _gather(self, places: Tensor) -> Tensor:
        last = places[:, -1:]
        scaled = super()._gather(places).sub_(self._centre[last]).div_(self._spread[last])
        return scaled.clamp_(-FURTHEST, FURTHEST).nan_to_num_()
