"""LSTMs that give one forecast for a window."""

import polars as pl
import torch
from torch import Tensor, nn

from outsample.core.samples import Samples
from outsample.models.neural.kinds import AttentionLSTM
from outsample.models.neural.net import Net, Shape
from outsample.models.neural.options import Network
from outsample.models.neural.windows import Batch

# A step's own score is one number, which at the weights' rate would take thousands of steps.
POSITION_PACE = 10


class Recurrent(Net):
    def __init__(self, options: Network, shape: Shape) -> None:
        super().__init__(options, shape)
        between = options.dropout if options.layers > 1 else 0
        self.lstm = nn.LSTM(
            len(self.inputs.names), options.hidden, options.layers, True, True, between
        )
        self.dropout = nn.Dropout(options.dropout)


class LastState(Recurrent):
    def forward(self, batch: Batch) -> Tensor:
        _, (last, _) = self.lstm(batch.inputs)
        raw: Tensor = self.head(self.dropout(last[-1]))
        return raw


class Attending(Recurrent):
    """Each step also has a score of its own, since a state cannot tell how far back it lies."""

    def __init__(self, options: AttentionLSTM, shape: Shape) -> None:
        super().__init__(options, shape)
        self.score = _scorer(options.score, options.hidden)
        self.scale = options.hidden**-0.5 if options.score == "scaled_dot" else 1.0
        self.position = nn.Parameter(torch.zeros(options.window))

    def forward(self, batch: Batch) -> Tensor:
        states, weights = self._attend(batch)
        raw: Tensor = self.head(self.dropout((weights[:, None] @ states)[:, 0]))
        return raw

    def tables(self, test: Samples) -> dict[str, pl.DataFrame]:
        sums = (self._attend(batch)[1].sum(0) for batch in self.windows(test).in_order())
        return {"attention": attention_table(sum(sums, next(sums))[None] / len(test))}

    def _attend(self, batch: Batch) -> tuple[Tensor, Tensor]:
        states, _ = self.lstm(batch.inputs)
        scores = self.score(states)[..., 0] * self.scale + self.position * POSITION_PACE
        return states, scores.softmax(-1)


def attention_table(weights: Tensor) -> pl.DataFrame:
    """The mean weight of each bar, by how far it lies before the deciding one."""
    mean = weights.mean(0).flip(0).numpy(force=True).astype(float)
    return pl.DataFrame({"lag": range(len(mean)), "weight": mean})


def _scorer(kind: str, hidden: int) -> nn.Module:
    """The learned query is the weights of a layer with one output."""
    query = nn.Linear(hidden, 1, bias=kind == "dense")
    if kind == "dense":
        nn.init.ones_(query.bias)  # so that the ReLU does not start dead
        return nn.Sequential(query, nn.ReLU())
    if kind == "additive":
        return nn.Sequential(nn.Linear(hidden, hidden), nn.Tanh(), query)
    if kind == "bilinear":
        return nn.Sequential(nn.Linear(hidden, hidden, bias=False), query)
    return query
