"""Any scikit-learn estimator."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import field_serializer, model_validator

from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.models.base import Learner
from outsample.models.estimated import Estimated, needs_calibration, weight_argument
from outsample.models.recipes import build, recipe, storable


class Sklearn(Learner):
    """Any scikit-learn classifier or regressor, made anew for each fit."""

    kind: Literal["sklearn"] = "sklearn"
    estimator: Any
    """The dotted path of its class or, in Python, an instance."""
    params: dict[str, Any] = {}
    """Its parameters. One that is itself an estimator is `{estimator: path, params: {}}`."""
    scale: bool = True
    """Standardise the features by the training rows, and fill their gaps with the mean."""

    @model_validator(mode="before")
    @classmethod
    def _take_instances_apart(cls, given: Any) -> Any:
        """So that the study can be stored and tuned, and no earlier fit reaches it."""
        if not isinstance(given, dict):
            return given
        plain = recipe(given)
        made, params = plain.get("estimator"), plain.get("params", {})
        if isinstance(made, dict) and "params" in made and isinstance(params, dict):
            return plain | made | {"params": made["params"] | params}
        return plain

    @model_validator(mode="after")
    def _check_estimator(self) -> Self:
        if self._task() not in ("classifier", "regressor"):
            raise ValueError(
                f"{self._name} is neither a classifier nor a regressor, so it cannot forecast. "
                "Choose another, or make it a step of a sklearn.pipeline.Pipeline."
            )
        return self

    @field_serializer("estimator", "params", when_used="json")
    def _as_json(self, value: Any) -> Any:
        return storable(value)

    @property
    def validates(self) -> bool:  # type: ignore[override]
        return needs_calibration(self._build())

    def refuse_unsuited(self, classes: bool, weighted: bool) -> None:
        if classes != ((task := self._task()) == "classifier"):
            has, other = ("classes", "classifier") if classes else ("amounts", "regressor")
            raise InputError(
                f"{self._name} is a {task}, but the label gives {has}. "
                f"Choose a {other}, or another label."
            )
        if weighted:
            weight_argument(self._build())

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> Estimated:
        self.refuse_unsuited(bool(train.classes), train.all_weights is not None)
        estimator = self._build()
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        return Estimated.fit(estimator, train, validation, self.scale)

    def _load(self, folder: Path, trust: Collection[str]) -> Estimated:
        return Estimated.load(folder, trust)

    @property
    def _name(self) -> str:
        return type(self._build()).__name__

    def _build(self) -> Any:
        return build(self.estimator, self.params)

    def _task(self) -> str | None:
        from sklearn.utils import get_tags

        estimator = self._build()
        try:
            return get_tags(estimator).estimator_type  # type: ignore[no-any-return]
        except (AttributeError, TypeError, LookupError) as error:
            raise InputError(
                f"{self._name} cannot be made of these 'params': {error}. "
                "Write an estimator among them as {estimator: path, params: {}}."
            ) from error
