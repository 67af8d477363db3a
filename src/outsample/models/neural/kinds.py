"""Each kind of network's own options."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from outsample.models.neural.options import Banded, Epochs, Network, Schedule, Window

if TYPE_CHECKING:
    from outsample.models.neural.net import Net, Shape

FEWEST_STEPS = 50  # in an epoch, below which the default stride shortens


class LSTM(Banded):
    """An LSTM reads the window, and its last state gives a value, a probability or quantiles."""

    kind: Literal["lstm"] = "lstm"

    def build(self, shape: "Shape") -> "Net":
        from outsample.models.neural.recurrent import LastState

        return LastState(self, shape)


class AttentionLSTM(Banded):
    """An LSTM reads the window, and a weighted sum of its states gives the forecast."""

    kind: Literal["attention_lstm"] = "attention_lstm"
    score: Literal["dense", "additive", "dot", "scaled_dot", "bilinear"] = "bilinear"
    """How a state is scored. Where there is a query, it is learned."""

    def build(self, shape: "Shape") -> "Net":
        from outsample.models.neural.recurrent import Attending

        return Attending(self, shape)


class SequenceLSTM(Network):
    """An LSTM with a loss at every step. It reads the price's own moves beside any features.

    On the `price` label it forecasts the next bar, and goes further by reading its own output.
    """

    reads_prices = True

    kind: Literal["sequence_lstm"] = "sequence_lstm"
    window: Window = 60
    """The bars in a window. Its first few have little to go on, so it is longer than usual."""
    batch: PositiveInt = 32
    """The windows in a step."""
    schedule: Schedule = "cosine"
    """How the rate falls. Long paths need the precision that a falling rate gives."""
    epochs: Epochs = 30
    """The most passes over the training rows."""
    patience: PositiveInt | None = 10
    """Stop after this many checks without gain. With `null`, never stop early."""
    stride: PositiveInt | None = None
    """Bars between an epoch's windows. By default half a window, or less if rows are few."""
    sampling: Literal["none", "even", "rising"] = "none"
    """Feed a window's last steps its own output, at even odds or at odds that rise to 1."""
    sampled_steps: PositiveInt = 50
    """The most steps that `sampling` covers. Each batch draws how many."""
    jitter: float = Field(0.2, ge=0, le=10)
    """Noise on a price's training inputs, in deviations. It keeps long paths from running off."""
    generate: int = Field(0, ge=0, le=100_000)
    """Generate this many bars from the start of each test, for the report."""

    def stride_for(self, rows: int) -> int:
        usual = min(self.window // 2, rows // (self.batch * FEWEST_STEPS))
        return min(self.stride or max(usual, 1), rows)

    def build(self, shape: "Shape") -> "Net":
        from outsample.models.neural.sequence import Continuing, EveryStep

        return Continuing(self, shape) if shape.of_price else EveryStep(self, shape)


class TFT(Banded):
    """A Temporal Fusion Transformer. It reads the price's own moves beside any features.

    Features named like `month_ahead_1` are known in advance, and go to the steps that it forecasts.
    """

    reads_prices = True

    kind: Literal["tft"] = "tft"
    heads: int = Field(4, ge=1, le=64)
    """The heads of attention. They share one value, so their mean can be read as weights."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """The share of units, and of attention weights, left out of each training step."""
    static: tuple[str, ...] = ()
    """Features that describe a symbol, and are read at the deciding bar only."""
    knots: int = Field(33, ge=3, le=1025)
    """The values at which each input's own block is evaluated. Others are interpolated."""

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.hidden % self.heads:
            raise ValueError(
                f"{self.heads} heads cannot share {self.hidden} hidden units. "
                "Make 'hidden' a multiple of 'heads'."
            )
        return self

    def build(self, shape: "Shape") -> "Net":
        from outsample.models.neural.fusion import Fusion

        return Fusion(self, shape)
