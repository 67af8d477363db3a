"""Variable selection, with each variable's own block read from a table."""

from math import asinh

import torch
from torch import Tensor, nn
from torch.nn import functional

from outsample.models.neural.gates import EPSILON, GatedBlock
from outsample.models.neural.inputs import FURTHEST
from outsample.models.neural.kinds import TFT

EDGE = asinh(FURTHEST)


class Selection(nn.Module):
    """A weighted sum of one gated block for each variable.

    Such a block is a function of one number. So it is evaluated at a few knots, evenly spaced in
    asinh, and each value mixes the two nearest, whatever the size of the batch.
    """

    knots: Tensor
    offsets: Tensor

    def __init__(self, variables: int, options: TFT) -> None:
        super().__init__()
        hidden, knots = options.hidden, options.knots
        # The joint block's first layers are linear in the numbers, so it needs no embedding.
        self.joint = GatedBlock(variables, hidden, variables, options.dropout)
        # A slope and an intercept for each variable's embedding, and for its block's first layer.
        self.lines = nn.Parameter(torch.randn(2, 2, variables, 1, hidden))
        self.gate = nn.Parameter(torch.randn(variables, hidden, 2 * hidden) / (3 * hidden) ** 0.5)
        self.gate_bias = nn.Parameter(torch.zeros(variables, 1, 2 * hidden))
        self.scale = nn.Parameter(torch.ones(variables, 1, hidden))
        self.shift = nn.Parameter(torch.zeros(variables, 1, hidden))
        self.register_buffer("knots", torch.linspace(-EDGE, EDGE, knots).sinh(), persistent=False)
        self.register_buffer("offsets", torch.arange(variables) * knots, persistent=False)

    def forward(self, values: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The mix and its weights, from values whose last axis is the variables."""
        weights, gaps = self.joint(values, context).softmax(-1), len(self.knots) - 1
        place = (values.asinh() / EDGE + 1) * (gaps / 2)
        below = place.floor().clamp(0, gaps - 1)
        rows, upper = below.long() + self.offsets, weights * (place - below)
        mixed = functional.embedding_bag(
            torch.cat([rows, rows + 1], -1).flatten(0, -2),
            self.blocks(self.knots).flatten(0, 1),
            per_sample_weights=torch.cat([weights - upper, upper], -1).flatten(0, -2),
            mode="sum",
        )
        return mixed.view(*values.shape[:-1], -1), weights

    def blocks(self, points: Tensor) -> Tensor:
        """Each variable's block at each of these values."""
        embedded, inner = self.lines[0] * points[:, None] + self.lines[1]
        gated = functional.glu(torch.baddbmm(self.gate_bias, functional.elu(inner), self.gate))
        normed = functional.layer_norm(embedded + gated, gated.shape[-1:], eps=EPSILON)
        return normed * self.scale + self.shift
