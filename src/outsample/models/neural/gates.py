"""The transformer's gated blocks."""

from torch import Tensor, nn
from torch.nn import functional

EPSILON = 1e-3


class Gate(nn.Module):
    """Lets through as much of a layer's output as helps, beside what went round that layer."""

    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.linear = nn.Dropout(dropout), nn.Linear(inputs, 2 * outputs)
        self.norm = nn.LayerNorm(outputs, EPSILON) if outputs > 2 else nn.Identity()

    def forward(self, values: Tensor, residual: Tensor) -> Tensor:
        gated: Tensor = self.norm(residual + functional.glu(self.linear(self.dropout(values))))
        return gated


class GatedBlock(nn.Module):
    """A gated residual network. The paper's second linear layer is one with the gate's."""

    def __init__(self, inputs: int, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.linear, self.gate = nn.Linear(inputs, hidden), Gate(hidden, outputs, dropout)
        self.skip = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)

    def forward(self, values: Tensor, context: Tensor | None = None) -> Tensor:
        inner = self.linear(values) if context is None else self.linear(values) + context
        gated: Tensor = self.gate(functional.elu(inner), self.skip(values))
        return gated
