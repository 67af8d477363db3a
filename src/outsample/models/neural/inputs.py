"""What a network reads of each bar, and how that is scaled."""

import numpy as np
import torch
from torch import Tensor, nn

from outsample.core.arrays import Floats
from outsample.core.errors import InputError
from outsample.core.prices import as_change
from outsample.core.samples import Samples
from outsample.transforms import Scaler

# The labelled price and the close, each against the close before.
MOVES = ("price_move", "close_move")
FURTHEST = 10  # deviations, so that one wild value does not saturate a whole window
FADING, LONGEST_MEMORY = 0.94, 100  # a bar, as RiskMetrics has it, and the bars that then matter


class Inputs(nn.Module):
    mean: Tensor
    factor: Tensor

    def __init__(self, features: tuple[str, ...], moves: int) -> None:
        """It reads the last so many of `MOVES` before the features."""
        super().__init__()
        self.names, self._moves = (*MOVES[len(MOVES) - moves :], *features), moves
        self.register_buffer("mean", torch.zeros(len(self.names)))
        self.register_buffer("factor", torch.ones(len(self.names)))

    def adapt(self, train: Samples) -> None:
        recent = train.with_history(2)
        scaler = Scaler.fit(self._unscaled(recent)[recent.rows])
        self.mean.copy_(torch.from_numpy(scaler.mean))
        self.factor.copy_(torch.from_numpy(scaler.factor))

    def table(self, recent: Samples) -> Floats:
        """A row for every bar of these samples. A gap takes the training mean."""
        table = self.standardised(recent)
        return np.nan_to_num(table.clip(-FURTHEST, FURTHEST, out=table), copy=False)

    def standardised(self, recent: Samples) -> Floats:
        table: Floats = self._unscaled(recent) - self.mean.numpy(force=True)
        table *= self.factor.numpy(force=True)
        return table

    def _unscaled(self, recent: Samples) -> Floats:
        table = recent.all_features.astype(np.float32, copy=False)
        if self._moves:
            table = np.hstack([_moves(recent)[:, -self._moves :], table], dtype=np.float32)
        if (infinite := np.isinf(table).any(axis=0)).any():
            raise InputError(
                f"Feature '{self.names[infinite.argmax()]}' has an infinite value, which would "
                "make the loss NaN. Make such values null."
            )
        return table


def volatility(samples: Samples, window: int) -> Floats:
    """The mean size of the close's moves in each row's window, the latest weighing most."""
    recent = samples.keeping(()).with_history(window + 1)
    sizes, starts = np.abs(_moves(recent)[:, -1]), recent.starts()
    total, weight = np.zeros((2, len(recent)))
    for lag in range(min(window, LONGEST_MEMORY)):
        size = sizes[np.maximum(recent.rows - lag, starts)]  # A symbol's first bar has no move.
        total += FADING**lag * np.nan_to_num(size)
        weight += FADING**lag * ~np.isnan(size)
    return np.asarray(total / np.where(weight > 0, weight, np.nan))


def _moves(recent: Samples) -> Floats:
    if (path := recent.prices) is None:
        raise InputError("This model reads prices. Give the samples their `prices`.")
    before = np.roll(path.close, 1)
    before[recent.firsts] = np.nan
    price = path.close if path.price is None else path.price
    return as_change(np.column_stack([price, path.close]), before[:, None])
