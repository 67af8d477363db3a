"""What a model learns from and forecasts for."""

from dataclasses import dataclass, replace
from typing import Self

from outsample.core.arrays import Floats, Ints
from outsample.core.forecast import ForecastKind


@dataclass(frozen=True)
class Samples:
    """Some `rows` of a study's bars. The arrays cover every bar and are shared, never copied."""

    rows: Ints
    names: tuple[str, ...]
    all_features: Floats
    all_labels: Floats
    kind: ForecastKind

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, rows: Ints) -> Self:
        return replace(self, rows=rows)

    @property
    def features(self) -> Floats:
        return self.all_features[self.rows]

    @property
    def labels(self) -> Floats:
        return self.all_labels[self.rows]
