"""Gradient-boosted trees."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from outsample.core.arrays import Floats
from outsample.core.cores import Demand, allowed_threads, stop_if_asked
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.models.base import Fitted, Task, importance_table
from outsample.models.binning import MOST_GATHERED, SharedBins, all_shared, binned, release_freed
from outsample.models.checkpoints import Checkpoints, Monitored
from outsample.models.lightgbm_params import canonical
from outsample.models.rounds import ScoredRounds, as_outputs
from outsample.models.storing import read_json

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

# In cells of features:
THREADS_PAY = 1_000_000
BATCH = 10_000_000  # forecast at once
OUTSIDE_PYTHON = 200_000  # from which a fit spends most of its time there

HUBER = 1.345  # deviations, at which Huber's loss is 95% efficient for normal errors
PASSED = {"learning_rate", "num_leaves", "min_data_in_leaf", "bagging_fraction", "lambda_l2"}


class LightGBM(Monitored):
    """LightGBM, with small trees for noisy labels, stopped early on the validation tail."""

    libraries = ("lightgbm",)

    kind: Literal["lightgbm"] = "lightgbm"
    objective: Literal["l2", "l1", "huber", "quantile"] | None = None
    """The loss for amounts: by default, `l2`. Classes always take the log loss."""
    alpha: PositiveFloat | None = None
    """The quantile (0.5), or the error at which `huber` turns linear (1.345 label deviations)."""
    rounds: int = Field(500, gt=0, le=1_000_000)
    """The most trees to grow."""
    patience: PositiveInt = 30
    """Stop after this many rounds without gain on the validation tail."""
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
    params: dict[str, Any] = {}
    """Any other of LightGBM's parameters, by its name or an alias."""

    @field_validator("params")
    @classmethod
    def _check_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        canonical(params, cls.model_fields)
        return params

    @model_validator(mode="after")
    def _check_alpha(self) -> Self:
        if self.alpha and self.objective not in ("huber", "quantile"):
            raise ValueError("'alpha' needs the objective 'huber' or 'quantile'. Set one of them.")
        if self.alpha and self.objective == "quantile" and self.alpha >= 1:
            raise ValueError("a quantile lies between 0 and 1. Write 'alpha' as 0.9 for 90%.")
        return self

    @model_validator(mode="after")
    def _check_monitor(self) -> Self:
        if self.monitor == "loss":
            return self
        params = canonical(self.params, ())
        if "metric" in params:
            raise ValueError(
                "'monitor' and a 'metric' in 'params' both choose the round. Keep one."
            )
        if str(params.get("boosting")).lower() == "dart":
            raise ValueError(
                "boosting 'dart' changes its earlier trees, so 'monitor' cannot go back to a "
                "round. Remove one of them."
            )
        return self

    def refuse_unsuited(self, classes: bool, weighted: bool) -> None:
        if classes and self.objective:
            raise InputError(
                f"objective '{self.objective}' is for amounts, but the label gives classes. "
                "Remove it, or choose another label."
            )

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> "Trees":
        params = self._params(train, seed)
        with _explained():
            data = binned(train, params)
            held = binned(validation, params, data) if validation else None
            return self._boost(train, validation, params, data, held)

    def fitter(self, tasks: Sequence[Task], seed: int = 0) -> Callable[[Task], Fitted]:
        largest = max((task.train for task in tasks), key=len)
        if not all_shared(largest):
            return super().fitter(tasks, seed)
        release_freed()
        with _explained():
            shared = SharedBins(tasks, self._params(largest, seed))

        def fit(task: Task) -> Fitted:
            train, validation, own_seed = task
            params = self._params(train, own_seed)
            with _explained():
                data = shared.subset(train, params)
                held = shared.subset(validation, params) if validation else None
                return self._boost(train, validation, params, data, held)

        return fit

    def demand(self, cells: int) -> Demand:
        """Fits side by side beat threads within one, which wait for each other at every split."""
        return Demand(4 * (cells + min(cells, MOST_GATHERED)), side_by_side=cells > OUTSIDE_PYTHON)

    def _load(self, folder: Path, trust: Collection[str]) -> "Trees":
        from lightgbm import Booster

        names = tuple(read_json(folder / "features.json"))
        text = (folder / "lightgbm.txt").read_text(encoding="utf-8")
        if "\nend of parameters\n" not in text:  # LightGBM would read past the end.
            raise ValueError("lightgbm.txt is cut short")
        booster = Booster(model_str=text)
        if booster.num_feature() != len(names):
            raise ValueError("features.json does not match the trees")
        return Trees(names, booster, [])

    def _params(self, train: Samples, seed: int) -> dict[str, Any]:
        return {
            "bagging_freq": 1,
            **canonical(self.params, ()),
            **self.model_dump(include=PASSED),
            **self._objective(train),
            "seed": seed,
            "verbosity": -1,
            "num_threads": _threads(train),
            # Together these make the trees the same for any number of threads.
            "deterministic": True,
            "force_col_wise": True,
        }

    def _objective(self, train: Samples) -> dict[str, Any]:
        self.refuse_unsuited(bool(train.classes), weighted=False)
        if len(train.classes) > 2:
            return {"objective": "multiclass", "num_class": len(train.classes)}
        if self.objective == "quantile":
            return {"objective": "quantile", "alpha": self.alpha or 0.5}
        if self.objective == "huber":  # LightGBM's own 0.9 is beyond any return.
            return {"objective": "huber", "alpha": self.alpha or HUBER * train.labels.std() or 1}
        return {"objective": "binary" if train.classes else self.objective or "l2"}

    def _boost(
        self,
        train: Samples,
        validation: Samples | None,
        params: dict[str, Any],
        data: "Dataset",
        held: "Dataset | None",
    ) -> "Trees":
        """The booster that `lightgbm.train` gives back holds only the best trees, and no data."""
        import lightgbm

        if (scorer := self.scorer) and validation and held is not None:
            scored = ScoredRounds(Checkpoints(self.monitor, self.patience), scorer, validation)
            booster = scored.train(params, data, self.rounds, held)
            return Trees(train.names, booster, scored.checkpoints.losses, scored.table())
        history: dict[str, Any] = {}
        watch: dict[str, Any] = {"callbacks": [lambda _: stop_if_asked()]}
        if held is not None:
            watch["valid_sets"] = [held]
            watch["callbacks"].append(lightgbm.record_evaluation(history))
            stopping = {"early_stopping_round": self.patience, "first_metric_only": True}
            params = stopping | params
        booster = lightgbm.train(params, data, self.rounds, **watch)
        return Trees(train.names, booster, next(iter(history.get("valid_0", {}).values()), []))


@contextmanager
def _explained() -> Iterator[None]:
    from lightgbm.basic import LightGBMError

    try:
        yield
    except InputError:
        raise
    except (LightGBMError, ValueError, TypeError) as error:
        cause = " ".join(str(error).partition(" at /")[0].split()).rstrip(".")
        raise InputError(f"LightGBM failed: {cause}. Change the model's 'params'.") from error


def _cells(samples: Samples) -> int:
    return len(samples) * len(samples.names)


def _threads(samples: Samples) -> int:
    """Threads gain nothing on small data, and wait on each other badly on a busy machine."""
    return allowed_threads() or (0 if _cells(samples) > THREADS_PAY else 1)


@dataclass(frozen=True)
class Trees:
    names: tuple[str, ...]
    booster: "Booster"
    losses: list[float]
    checks: pl.DataFrame | None = None
    """Each round's score, where one chose the round."""

    def forecast(self, samples: Samples) -> Floats:
        batches = map(samples.at, np.array_split(samples.rows, _cells(samples) // BATCH + 1))
        outputs = np.concatenate(
            [self.booster.predict(each.features, num_threads=_threads(each)) for each in batches]
        )
        return as_outputs(outputs, samples)

    def tables(self) -> dict[str, pl.DataFrame]:
        losses = pl.DataFrame({"loss": self.losses}, schema={"loss": pl.Float64})
        return {
            "importance": importance_table(self.names, self.booster.feature_importance("gain")),
            "loss": losses.with_row_index("round", offset=1),
        } | ({} if self.checks is None else {"training": self.checks})

    def save(self, folder: Path) -> None:
        (folder / "lightgbm.txt").write_text(self.booster.model_to_string(), encoding="utf-8")
        # LightGBM's own format cannot hold every character that a column's name may have.
        (folder / "features.json").write_text(json.dumps(self.names), encoding="utf-8")
