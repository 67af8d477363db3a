"""Where each symbol stands among the others."""

from typing import Annotated, Any, Literal

import polars as pl
from pydantic import Field, field_validator

from outsample.features.base import MOST_FEATURES, BaseFeature, compute_features
from outsample.features.calendar import Calendar
from outsample.features.candle import OpenToClose, Range
from outsample.features.columns import Columns
from outsample.features.cross_asset import CrossAsset
from outsample.features.indicator import Indicator
from outsample.features.outside import Outside
from outsample.features.python import Python
from outsample.features.returns import Returns, VolumeChange
from outsample.features.rolling import Deviation, Relative, Ulcer

# Every kind of feature but `rank` itself.
Rankable = (
    Returns
    | VolumeChange
    | Range
    | OpenToClose
    | Calendar
    | Indicator
    | Ulcer
    | Deviation
    | Relative
    | Columns
    | Outside
    | Python
    | CrossAsset
)


class Rank(BaseFeature):
    """Other features' ranks among the symbols that have a value at the same `end`.

    They are spread evenly between -0.5 and 0.5, whatever the number of symbols. Ties share one.
    """

    kind: Literal["rank"] = "rank"
    of: tuple[Annotated[Rankable, Field(discriminator="kind")], ...] = Field(
        (Returns(),), min_length=1, max_length=MOST_FEATURES
    )
    """The feature, or features, to rank."""

    @field_validator("of", mode="before")
    @classmethod
    def _from_one(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict | BaseFeature) else given

    @field_validator("of")
    @classmethod
    def _refuse_shared(cls, features: tuple[Rankable, ...]) -> tuple[Rankable, ...]:
        if any(isinstance(step, CrossAsset) and step.form == "wide" for step in features):
            raise ValueError("wide 'cross_asset' is the same for every symbol. Set form: own.")
        return features

    @property
    def fewest_columns(self) -> int:
        return sum(step.fewest_columns for step in self.of)

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        value = pl.col("value")
        place = ((value.rank() - 0.5) / value.count() - 0.5).over("end").cast(pl.Float32)
        return pl.DataFrame(
            bars.select("end", value=column).select(place.alias(f"rank_{column.name}")).to_series()
            for column in compute_features(self.of, bars)
        )
