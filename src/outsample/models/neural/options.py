"""The options that all networks share."""

from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from outsample.core.cores import Demand
from outsample.core.errors import require_extra
from outsample.core.samples import Samples
from outsample.models.base import Fitted
from outsample.models.checkpoints import Monitored

if TYPE_CHECKING:
    from outsample.models.neural.net import Net, Shape

MOST_ACTIVATIONS = 200_000_000  # Training takes about 50 bytes for each.

Level = Annotated[float, Field(gt=0, lt=1)]
Window = Annotated[int, Field(ge=1, le=10_000)]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
Schedule = Literal["constant", "cosine", "step"]


class Network(Monitored):
    """A network that reads a window of bars."""

    libraries = ("outsample.models.neural.ensemble",)

    window: Window = 20
    """How many bars it reads, up to and including the deciding one."""
    hidden: int = Field(32, ge=1, le=2048)
    """The units in a layer."""
    layers: int = Field(1, ge=1, le=8)
    """How many LSTM layers are stacked."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """The share of units left out of each training step."""
    optimizer: Literal["adam", "rmsprop"] = "adam"
    """How gradients become steps."""
    learning_rate: float = Field(0.003, gt=0, le=1e30)
    """The size of a step, before any schedule."""
    schedule: Schedule = "constant"
    """Keep the rate, ease it to zero, or multiply it by `decay` every `decay_epochs`."""
    decay: float = Field(0.1, gt=0, le=1)
    """For the `step` schedule."""
    decay_epochs: PositiveInt = 5
    """For the `step` schedule."""
    clip: PositiveFloat | None = 1.0
    """The largest norm of a gradient."""
    batch: PositiveInt = 128
    """The windows in a step."""
    epochs: Epochs = 50
    """The most passes over the training rows."""
    steps: PositiveInt | None = None
    """The most steps, if fewer than the epochs allow."""
    check_every: PositiveInt | None = None
    """Steps between checks on the validation tail. By default, the fewest epochs that make 20."""
    patience: PositiveInt | None = 5
    """Stop after this many checks without gain. With `null`, never stop early."""
    seeds: int = Field(1, ge=1, le=100)
    """Average this many fits."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    """By default, CUDA or Apple's GPU where there is one."""
    threads: int = Field(1, ge=1, le=256)
    """The CPU threads of one fit. Another number rounds differently, so it changes results."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if (size := self._activations) > MOST_ACTIVATIONS:
            raise ValueError(
                f"batch x window x hidden x layers is {size:,}, and the limit is "
                f"{MOST_ACTIVATIONS:,}. Lower one of them."
            )
        return self

    @property
    def _activations(self) -> int:
        return self.batch * self.window * self.hidden * self.layers

    @property
    def history(self) -> int:
        return self.window + 1  # The first bar's move is from the close before it.

    @property
    def scales_by_window(self) -> bool:
        return False

    def stride_for(self, rows: int) -> int:
        """The bars between an epoch's windows."""
        return 1

    def demand(self, cells: int) -> Demand:
        on_gpu = False
        if self.device != "cpu":
            from outsample.models.neural.devices import choose_device

            on_gpu = choose_device("auto").type != "cpu"
        memory = 32 * cells + 400 * self._activations
        return Demand(memory, threads=self.threads, alone=on_gpu, slow=True)

    def refuse_unsuited(self, classes: bool, weighted: bool) -> None:
        require_extra("torch", "deep")

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> Fitted:
        self.refuse_unsuited(bool(train.classes), train.all_weights is not None)
        from outsample.models.neural.ensemble import Ensemble

        return Ensemble.fit(self, train, validation, seed)

    def _load(self, folder: Path, trust: Collection[str]) -> Fitted:
        require_extra("torch", "deep")
        from outsample.models.neural.ensemble import Ensemble

        return Ensemble.load(self, folder)

    @abstractmethod
    def build(self, shape: "Shape") -> "Net":
        """An untrained network."""


class Banded(Network):
    """A network that gives one forecast for a window, which can be of quantiles."""

    scale: Literal["standard", "window"] = "standard"
    """Scale inputs by the training rows' mean and deviation, or each window by its median and MAD.
    An amount is then learned in units of the window's volatility."""
    quantiles: tuple[Level, ...] = Field((), max_length=99)
    """Forecast these quantiles of an amount. The median is added, and is then the forecast."""

    @field_validator("quantiles")
    @classmethod
    def _with_median(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted({0.5, *levels})) if levels else ()

    @property
    def levels(self) -> tuple[float, ...]:
        return self.quantiles

    @property
    def scales_by_window(self) -> bool:
        return self.scale == "window"
