"""The Temporal Fusion Transformer."""

from typing import NamedTuple

import polars as pl
import torch
from torch import Tensor, nn

from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.models.neural.gates import Gate, GatedBlock
from outsample.models.neural.kinds import TFT
from outsample.models.neural.net import Net, Shape
from outsample.models.neural.recurrent import attention_table
from outsample.models.neural.roles import Roles
from outsample.models.neural.selection import Selection
from outsample.models.neural.windows import Batch, Windows

MOST_WEIGHTS = 250_000_000  # in the variables' own blocks


class Context(NamedTuple):
    """What a symbol's own inputs add to each stage. None where there are none."""

    selection: Tensor | None = None
    enrichment: Tensor | None = None
    state: tuple[Tensor, Tensor] | None = None


class Fusion(Net):
    def __init__(self, options: TFT, shape: Shape) -> None:
        super().__init__(options, shape)
        hidden, dropout, layers = options.hidden, options.dropout, options.layers
        if (size := 2 * len(self.inputs.names) * hidden**2) > MOST_WEIGHTS:
            raise InputError(
                f"{len(self.inputs.names):,} inputs of {hidden} hidden units need {size:,} "
                f"weights, and the limit is {MOST_WEIGHTS:,}. Lower model.hidden, or select fewer."
            )
        self.roles = roles = Roles.of(self.inputs.names, options.static, shape.steps)
        self.spared += roles.static
        self.symbols = shape.symbols if len(shape.symbols) > 1 else ()
        self.selections = nn.ModuleDict(
            {role: Selection(len(names), options) for role, names in roles.names.items() if names}
        )
        self.identity = nn.Parameter(torch.zeros(1 + len(self.symbols), hidden))
        self.contexts = nn.ModuleList(
            GatedBlock(hidden, hidden, hidden, dropout)
            for _ in range(4 if self.symbols or roles.static else 0)
        )
        self.steps = nn.Parameter(torch.zeros(shape.steps, hidden))
        self.encoder, self.decoder = (
            nn.LSTM(hidden, hidden, layers, batch_first=True, dropout=dropout * (layers > 1))
            for _ in range(2)
        )
        self.after_lstm = Gate(hidden, hidden, dropout)
        self.enrich = GatedBlock(hidden, hidden, hidden, dropout)
        self.attention = Attention(hidden, options.heads, dropout)
        self.after_attention = Gate(hidden, hidden, dropout)
        self.refine = GatedBlock(hidden, hidden, hidden, dropout)
        self.last = Gate(hidden, hidden, 0)

    def windows(self, samples: Samples) -> Windows:
        windows = super().windows(samples)
        windows.number_symbols(self.symbols)
        return windows

    def forward(self, batch: Batch) -> Tensor:
        # The head gives every step's numbers from each state. A state's own are on the diagonal.
        raw: Tensor = self.head(self._fuse(batch)[0]).diagonal(dim1=1, dim2=2).transpose(1, 2)
        return raw

    def tables(self, test: Samples) -> dict[str, pl.DataFrame]:
        means: dict[str, Tensor] = {}
        for batch in self.windows(test).in_order():
            for name, weights in self._fuse(batch)[1].items():
                share = weights.flatten(0, -2).mean(0) * len(batch.inputs) / len(test)
                means[name] = share + means.get(name, 0)
        attention = means.pop("attention")
        variables = [
            {"role": role, "feature": name, "weight": weight}
            for role, weights in means.items()
            for name, weight in zip(self.roles.names[role], weights.tolist(), strict=True)
        ]
        return {
            "attention": attention_table((attention / attention.sum())[None]),
            "variables": pl.DataFrame(variables),
        }

    def _fuse(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """A state for each step ahead, and the weights behind them."""
        weights: dict[str, Tensor] = {}

        def select(role: str, values: Tensor, context: Tensor | None = None) -> Tensor:
            if role not in self.selections:
                return values.new_zeros(())
            found: tuple[Tensor, Tensor] = self.selections[role](values, context)
            mixed, weights[role] = found
            return mixed

        roles, latest, steps = self.roles, batch.inputs[:, -1], len(self.steps)
        # A product, since the gradient of an index adds up in no fixed order.
        own = nn.functional.one_hot(batch.windows.symbols[batch.places[:, -1]], len(self.identity))
        static = own.float() @ self.identity + select("static", latest[:, roles.static])
        context = self._context(static)
        past = select("past", batch.inputs[..., roles.past], context.selection)
        known = nn.functional.pad(latest, (0, 1))[:, roles.known]
        known = known.view(len(latest), steps, len(roles.known) // steps)
        future = self.steps.expand(len(latest), -1, -1) + select("known", known, context.selection)
        encoded, state = self.encoder(past, context.state)
        decoded = self.decoder(future, state)[0]
        local = self.after_lstm(torch.cat([encoded, decoded], 1), torch.cat([past, future], 1))
        enriched = self.enrich(local, context.enrichment)
        attended, attention = self.attention(enriched, steps)
        weights["attention"] = attention[:, -1, : self.window]
        refined = self.refine(self.after_attention(attended, enriched[:, -steps:]))
        return self.last(refined, local[:, -steps:]), weights

    def _context(self, static: Tensor) -> Context:
        if not self.contexts:
            return Context()
        selection, enrichment, *state = (block(static) for block in self.contexts)
        hidden, cell = (each.repeat(self.encoder.num_layers, 1, 1) for each in state)
        return Context(selection[:, None], enrichment[:, None], (hidden, cell))


class Attention(nn.Module):
    """Heads share one value, so their mean weights say what was read.

    Only the steps that are forecast ask. Keys and values are linear in the states, so those few
    queries are taken to the states, and no state is projected.
    """

    def __init__(self, hidden: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.query, self.key = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden, bias=False)
        self.value = nn.Sequential(
            nn.Linear(hidden, hidden // heads), nn.Linear(hidden // heads, hidden, bias=False)
        )

    def forward(self, states: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        queries = self.query(states[:, -steps:]).unflatten(-1, (self.heads, -1))
        keys = self.key.weight.view(self.heads, -1, states.shape[-1]) * queries.shape[-1] ** -0.5
        scores = torch.einsum(
            "bshd,btd->bsht", torch.einsum("bshk,hkd->bshd", queries, keys), states
        )
        later = states.new_full((steps, states.shape[1]), -torch.inf).triu(
            states.shape[1] - steps + 1
        )
        weights = self.dropout((scores + later[:, None]).softmax(-1)).mean(2)
        return self.value(weights @ states), weights
