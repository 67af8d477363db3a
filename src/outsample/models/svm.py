"""Support vector machines."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from outsample.core.samples import Samples
from outsample.models.base import Learner
from outsample.models.estimated import Estimated

MOST_EXACT = 5000  # rows: an exact kernel's time grows with their square, or faster
MOST_STEPS = 200_000  # of the exact solver, which a huge `c` would keep going for hours
LANDMARKS = 300


class SVM(Learner):
    """A support vector machine on standardised features, calibrated on the validation tail."""

    validates = True

    kind: Literal["svm"] = "svm"
    kernel: Literal["rbf", "linear"] = "rbf"
    """Above 5,000 training rows, `rbf` is approximated by Nystroem's method."""
    c: PositiveFloat = 1.0
    """The cost of an error. Lower is smoother."""
    gamma: PositiveFloat | None = None
    """How fast the RBF kernel falls with distance: by default, 1 over the number of features."""
    epsilon: NonNegativeFloat = 0.1
    """For amounts, the error that costs nothing, in standard deviations of the label."""
    max_rows: int = Field(50_000, ge=100, le=250_000)
    """The most rows to fit. Of more, this many are taken at even steps."""

    def fit(self, train: Samples, validation: Samples | None = None, seed: int = 0) -> Estimated:
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.preprocessing import StandardScaler

        if len(train) > self.max_rows:
            train = train.at(train.rows[np.arange(self.max_rows) * len(train) // self.max_rows])
        machine = self._machine(train, seed)
        if not train.classes:  # Unscaled, every return would lie within `epsilon` of zero.
            machine = TransformedTargetRegressor(machine, transformer=StandardScaler())
        return Estimated.fit(machine, train, validation)

    def _load(self, folder: Path, trust: Collection[str]) -> Estimated:
        return Estimated.load(folder, trust)

    def _machine(self, train: Samples, seed: int) -> Any:
        from sklearn.kernel_approximation import Nystroem
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

        gamma = self.gamma or 1 / len(train.names)
        if self.kernel == "rbf" and len(train) <= MOST_EXACT:
            options = {"C": self.c, "gamma": gamma, "max_iter": MOST_STEPS}
            return SVC(**options) if train.classes else SVR(epsilon=self.epsilon, **options)
        # Squared losses are solved in a few passes, however noisy the labels.
        options = {"C": self.c, "dual": False, "random_state": seed}
        line = (
            LinearSVC(**options)
            if train.classes
            else LinearSVR(epsilon=self.epsilon, loss="squared_epsilon_insensitive", **options)
        )
        if self.kernel == "linear":
            return line
        line.set_params(tol=0.01)  # The kernel is only approximated, so more digits buy nothing.
        return make_pipeline(Nystroem(gamma=gamma, n_components=LANDMARKS, random_state=seed), line)
