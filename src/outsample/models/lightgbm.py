"""Gradient-boosted trees."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from outsample.core.arrays import Floats
from outsample.core.samples import Samples
from outsample.models.base import Learner, importance_table

if TYPE_CHECKING:
    from lightgbm import Booster

THREADS_PAY = 1_000_000  # cells of features


class LightGBM(Learner):
    """LightGBM, with small trees for noisy labels, stopped early on the validation tail."""

    validates = True

    kind: Literal["lightgbm"] = "lightgbm"
    rounds: PositiveInt = 500
    """The most trees to grow."""
    patience: PositiveInt = 30
    """Stop after this many rounds without a lower validation loss."""
    learning_rate: PositiveFloat = 0.05
    """How far each tree moves the forecast."""
    num_leaves: int = Field(15, ge=2, le=131_072)
    """The most leaves in a tree."""
    min_data_in_leaf: PositiveInt = 30
    """The fewest rows in a leaf."""
    bagging_fraction: float = Field(0.7, gt=0, le=1)
    """The share of rows that each tree sees."""
    lambda_l2: NonNegativeFloat = 1.0
    """The L2 penalty on leaf values."""

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> "Trees":
        import lightgbm

        params = self.model_dump(exclude={"kind", "rounds", "patience"}) | {
            **_objective(len(train.classes)),
            "bagging_freq": 1,
            "seed": seed,
            "verbosity": -1,
            "num_threads": _threads(train),
            # Together these make the trees the same for any number of threads.
            "deterministic": True,
            "force_col_wise": True,
        }
        data = lightgbm.Dataset(train.features, train.targets, weight=train.weights, params=params)
        history: dict[str, Any] = {}
        watch: dict[str, Any] = {}
        if validation is not None:
            watch["valid_sets"] = [
                data.create_valid(
                    validation.features, validation.targets, weight=validation.weights
                )
            ]
            watch["callbacks"] = [
                lightgbm.early_stopping(self.patience, verbose=False),
                lightgbm.record_evaluation(history),
            ]
        booster = lightgbm.train(params, data, self.rounds, **watch)
        losses = [loss for scores in history.get("valid_0", {}).values() for loss in scores]
        return Trees(train.names, booster, losses)


def _objective(classes: int) -> dict[str, Any]:
    if classes > 2:
        return {"objective": "multiclass", "num_class": classes}
    return {"objective": "binary" if classes else "regression"}


def _threads(samples: Samples) -> int:
    """Threads gain nothing on small data, and wait on each other badly on a busy machine."""
    return 0 if len(samples) * len(samples.names) > THREADS_PAY else 1


@dataclass(frozen=True)
class Trees:
    names: tuple[str, ...]
    booster: "Booster"
    losses: list[float]

    def forecast(self, samples: Samples) -> Floats:
        outputs = np.asarray(self.booster.predict(samples.features, num_threads=_threads(samples)))
        return np.column_stack([1 - outputs, outputs]) if len(samples.classes) == 2 else outputs

    def tables(self) -> dict[str, pl.DataFrame]:
        losses = pl.DataFrame({"loss": self.losses}, schema={"loss": pl.Float64})
        return {
            "importance": importance_table(self.names, self.booster.feature_importance("gain")),
            "loss": losses.with_row_index("round", offset=1),
        }

    def save(self, folder: Path) -> None:
        (folder / "lightgbm.txt").write_text(self.booster.model_to_string(), encoding="utf-8")
        # LightGBM's own format cannot hold every character that a column's name may have.
        (folder / "features.json").write_text(json.dumps(self.names), encoding="utf-8")
