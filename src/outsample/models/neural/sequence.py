"""LSTMs with a loss at every step."""

from itertools import pairwise

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from outsample.core.arrays import Floats
from outsample.core.prices import as_price
from outsample.core.samples import Samples
from outsample.models.neural.heads import Values
from outsample.models.neural.inputs import FURTHEST, MOVES
from outsample.models.neural.kinds import SequenceLSTM
from outsample.models.neural.net import Lesson, Shape
from outsample.models.neural.recurrent import LastState, Recurrent
from outsample.models.neural.windows import Batch

State = tuple[Tensor, Tensor] | None

MOST_GENERATED = 6  # symbols


class EveryStep(LastState):
    """Each bar of a window is held to its own label, if it is a training row."""

    def training_loss(self, batch: Batch, lesson: Lesson) -> Tensor:
        raw = self.head(self.dropout(self.lstm(batch.inputs)[0]))
        losses = self.head.loss(raw, batch.windows.targets[batch.places])
        return batch.windows.mean(losses, batch.places)


class Continuing(Recurrent):
    """Forecasts the next bar's inputs, and so can read its own output to go further."""

    head: Values

    def __init__(self, options: SequenceLSTM, shape: Shape) -> None:
        super().__init__(options, shape)
        self.options, inputs = options, len(self.inputs.names)
        self.head.linear = nn.Linear(options.hidden, len(MOVES))
        nn.init.zeros_(self.head.linear.weight)
        nn.init.zeros_(self.head.linear.bias)
        features = inputs - len(MOVES)
        self.features = nn.Linear(options.hidden + inputs, features) if features else None

    def forward(self, batch: Batch) -> Tensor:
        changes = self._changes(batch, self.head.steps)
        return ((changes - self.head.mean) / self.head.deviation)[..., None]

    def training_targets(self, train: Samples) -> Floats:
        following = train.at(train.rows + 1).with_history(2)
        return self.inputs.table(following)[following.rows]

    def training_loss(self, batch: Batch, lesson: Lesson) -> Tensor:
        """Each run of true inputs is one call of the fused LSTM."""
        forecasts: list[Tensor] = []
        state, shown = None, batch.inputs + self.options.jitter * torch.randn_like(batch.inputs)
        for first, stop in pairwise([0, *self._sampled(lesson), self.window]):
            inputs = shown[:, first:stop]
            if forecasts:
                inputs = torch.cat([forecasts[-1][:, -1:], inputs[:, 1:]], 1)
            following, state = self._following(inputs, state)
            forecasts.append(following)
        errors = torch.cat(forecasts, 1) - batch.windows.targets[batch.places]
        losses = errors.square().sum(-1) / len(MOVES)
        return batch.windows.mean(losses, batch.places)

    def tables(self, test: Samples) -> dict[str, pl.DataFrame]:
        if not (steps := self.options.generate):
            return {}
        assert test.prices is not None
        rows = test.rows[np.unique(test.starts(), return_index=True)[1][:MOST_GENERATED]]
        changes = self._changes(self.windows(test.at(rows)).batch(slice(None)), steps)
        prices = as_price(changes.numpy(force=True), test.prices.close[rows, None])
        path = {"row": rows.repeat(steps), "step": np.tile(np.arange(1, steps + 1), len(rows))}
        return {"generated": pl.DataFrame(path | {"generated": prices.ravel()})}

    def _sampled(self, lesson: Lesson) -> list[int]:
        """The steps of this batch that are fed the model's own output."""
        most = min(self.options.sampled_steps, self.window - 1)
        if self.options.sampling == "none" or not most:
            return []
        odds = 0.5 if self.options.sampling == "even" else lesson.progress
        tail = np.arange(self.window - lesson.rng.integers(most) - 1, self.window)
        return [*map(int, tail[lesson.rng.random(len(tail)) < odds])]

    def _following(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        states, state = self.lstm(inputs, state)
        moves = self.head.linear(self.dropout(states))
        if self.features is None:
            return moves, state
        # Features are forecast only to be fed back, so their errors do not shape the states.
        features = self.features(torch.cat([states, inputs], -1).detach())
        return torch.cat([moves, features.clamp(-FURTHEST, FURTHEST)], -1), state

    def _changes(self, batch: Batch, steps: int) -> Tensor:
        """From the deciding close to the price at each step."""
        inputs, state, path = batch.inputs, None, []
        for _ in range(steps):
            following, state = self._following(inputs, state)
            inputs = following[:, -1:]
            path.append(inputs[..., : len(MOVES)])
        factor, mean = self.inputs.factor[: len(MOVES)], self.inputs.mean[: len(MOVES)]
        price, close = (torch.cat(path, 1) / factor.where(factor > 0, torch.inf) + mean).unbind(-1)
        # In logarithms, since 1 + a minute's move keeps few of its digits.
        price, close = price.clamp(min=-0.999).log1p(), close.clamp(min=-0.999).log1p()
        return (close.cumsum(1) - close + price).clamp(max=50).expm1()
