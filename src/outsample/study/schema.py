"""The study file's schema."""

from collections.abc import Iterable
from inspect import isroutine
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, NonNegativeInt, ValidationInfo, field_validator, model_validator

from outsample.core.bars import COLUMNS
from outsample.core.forecast import ForecastKind
from outsample.core.scores import TradingScore
from outsample.core.step import Step
from outsample.data import Data
from outsample.features import Columns, Feature, Indicator, Outside, Python, Returns, unwrapped
from outsample.features.base import MOST_FEATURES
from outsample.labels import Column, ForwardReturn, Label
from outsample.labels.weights import Weight
from outsample.models import Given, Learner, LightGBM, Model, SequenceLSTM
from outsample.search.selection import Selection
from outsample.search.tuning import Tune
from outsample.splits import Split, WalkForward
from outsample.study.limits import MOST_STEPS, check_limits
from outsample.study.pairs import check_pairs
from outsample.study.tunable import check_tuning
from outsample.study.variants import anchored, distinct_features, variants
from outsample.trading import Backtest, Position, Rule, Threshold
from outsample.transforms import Transform


def _default_features(so_far: dict[str, Any]) -> tuple[Feature, ...]:
    if isinstance(so_far.get("model"), Given | SequenceLSTM):
        return ()
    return (
        Returns(lags=(1, 2, 5, 10, 20)),
        Indicator(name="rsi", period=14),
        Indicator(name="natr", period=14),
        *([Outside()] if getattr(so_far.get("data"), "series", ()) else []),
    )


def _columns_read(steps: Iterable[Step]) -> list[str]:
    names: list[str] = []
    for step in steps:
        if isinstance(step, Columns):
            names += step.names
        elif isinstance(step, Given | Indicator):
            names.append(step.column)
    return names


class Plan(Step):
    """Every choice of a study. Only `data` is needed."""

    name: str = Field("study", min_length=1, max_length=100)
    """Names the run's folder and report."""
    data: Data = Field(default_factory=Data)
    """The market: a file, a download or a simulation."""
    model: Model = Field(default_factory=LightGBM)
    """What learns to forecast the label from the features."""
    features: tuple[Feature, ...] = Field(
        default_factory=_default_features, max_length=MOST_FEATURES
    )
    """What the model reads. By default `outside` too with `data.series`, and none for `given`
    and `sequence_lstm`."""
    label: Label = Field(default_factory=ForwardReturn)
    """What the model learns to forecast."""
    split: Split = Field(default_factory=WalkForward)
    """Which rows train, and which test."""
    rule: Rule = Field(default_factory=Threshold)
    """How forecasts become positions."""
    backtest: Backtest = Field(default_factory=Backtest)
    """The account, its costs, and its stops and targets."""
    weights: tuple[Weight, ...] = Field((), max_length=MOST_STEPS)
    """How much each training row counts. Several are multiplied."""
    transforms: tuple[Transform, ...] = Field((), max_length=MOST_STEPS)
    """Changes to the features, in order, fitted inside each training fold."""
    select: Selection | None = None
    """Chooses features inside each training fold."""
    tune: Tune | None = None
    """Chooses options inside each training fold."""
    importance: tuple[Literal["mdi", "mda", "shap"], ...] = ("mdi",)
    """How to measure what the model relies on. Its own measure, `mdi`, is always shown."""
    seed: NonNegativeInt = 1
    """Seeds every fit."""

    @field_validator("data", mode="before")
    @classmethod
    def _from_bare_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str | Path) else data

    @field_validator("model", "label", "split", "rule", mode="before")
    @classmethod
    def _fill_in_kind(cls, step: Any, info: ValidationInfo) -> Any:
        """A step may be just its kind's name, or just options for the default kind."""
        if isinstance(step, str):
            return {"kind": step}
        if isinstance(step, dict) and "kind" not in step:
            default = cls.model_fields[str(info.field_name)].get_default(call_default_factory=True)
            return {"kind": default.kind, **step}
        return step

    @field_validator("features", mode="before")
    @classmethod
    def _from_bare_functions(cls, steps: Any) -> Any:
        if not isinstance(steps, list | tuple):
            return steps
        return [Python(function=step) if isroutine(step) else step for step in steps]

    @field_validator("select", mode="before")
    @classmethod
    def _from_bare_kind(cls, step: Any) -> Any:
        return {"kind": step} if isinstance(step, str) else step

    @field_validator("weights", "transforms", mode="before")
    @classmethod
    def _list_of_kinds(cls, steps: Any) -> Any:
        listed = steps if isinstance(steps, list | tuple) else [steps]
        return [{"kind": step} if isinstance(step, str) else step for step in listed]

    @field_validator("tune")
    @classmethod
    def _beside_study(cls, tune: Tune | None, info: ValidationInfo) -> Tune | None:
        return tune and anchored(tune, info.context)

    @model_validator(mode="after")
    def _check_as_a_whole(self) -> Self:
        check_limits(self)
        check_pairs(self)
        if self.tune:
            check_tuning(self, self.tune)
        return self

    @model_validator(mode="after")
    def _keep_label_from_features(self) -> Self:
        read = _columns_read([*unwrapped(self.features), self.model])
        if isinstance(self.label, Column) and self.label.name.lower() in map(str.lower, read):
            raise ValueError(
                f"column '{self.label.name}' is the label, so it is not known at its own row and "
                "cannot be a feature or the forecast too. Remove it there."
            )
        return self

    @property
    def needs_features(self) -> bool:
        return isinstance(self.model, Learner) and not self.model.reads_prices

    @property
    def quantiles(self) -> tuple[float, ...]:
        return self.model.levels if isinstance(self.model, Learner) else ()

    @property
    def trading_watched(self) -> tuple[Step, ...]:
        """The rule and the backtest, if a trading score chooses the model's checkpoint."""
        watches = getattr(self.model, "monitor", None) in get_args(TradingScore)
        return (self.rule, self.backtest) if watches else ()

    @property
    def every_feature(self) -> tuple[Feature, ...]:
        """The study's features, and those that tuning can put in their place."""
        return distinct_features([self, *variants(self)])

    def supplied_columns(self, available: Iterable[str]) -> tuple[str, ...]:
        """The columns of the user's file, other than prices and volume, that reach the forecast."""
        names = [self.label.follows] if self.label.follows else []
        names += _columns_read([*unwrapped(self.every_feature), self.model])
        supplied = {name.lower() for name in available} - {*COLUMNS, "vwap", "trades"}
        return tuple(name for name in dict.fromkeys(names) if name.lower() in supplied)

    @property
    def forecast_kind(self) -> ForecastKind:
        if isinstance(self.model, Given) and isinstance(self.rule, Position):
            return "position"
        return self.label.forecast_kind
