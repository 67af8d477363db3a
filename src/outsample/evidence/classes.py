"""How well probabilities tell two or more classes apart."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats, Ints

BINS = 10
MOST_ROC_POINTS = 200


@dataclass(frozen=True)
class Classified:
    """Each row's true class, as a column of `probabilities`. Columns run from down to up."""

    truth: Ints
    probabilities: Floats

    @property
    def count(self) -> int:
        return int(self.probabilities.shape[1])

    @property
    def scored(self) -> list[int]:
        """Of two classes the upper says it all. Of more, each is set against the rest."""
        return [1] if self.count == 2 else list(range(self.count))

    def confusion(self) -> Ints:
        """Rows by true class, and across by the likeliest one. A tie goes to the lower."""
        cells = self.truth * self.count + self.probabilities.argmax(axis=1)
        return np.bincount(cells, minlength=self.count**2).reshape(self.count, self.count)

    def squared_errors(self) -> Floats:
        """Each row's Brier score."""
        misses = self.probabilities - np.eye(self.count)[self.truth]
        return np.asarray(np.square(misses[:, self.scored]).sum(axis=1))

    def scores(self) -> dict[str, float | None]:
        matrix = self.confusion()
        right, true, called = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
        met = [place for place in self.scored if true[place] + called[place]]
        areas = [_auc(self.truth == place, self.probabilities[:, place]) for place in self.scored]
        ranked = [area for area in areas if area is not None]
        of_outcome = self.probabilities[np.arange(len(self.truth)), self.truth]
        return {
            "accuracy": float(right.sum() / matrix.sum()),
            "precision": _mean_share(right[met], called[met]),
            "recall": _mean_share(right[met], true[met]),
            "f1": _mean_share(2 * right[met], (true + called)[met]),
            "auc": float(np.mean(ranked)) if ranked else None,
            "log_loss": float(-np.log(np.maximum(of_outcome, np.finfo(float).eps)).mean()),
            "brier": float(self.squared_errors().mean()),
        }

    def roc(self, place: int) -> pl.DataFrame:
        """`false_rate, true_rate` as the threshold falls. Empty if all rows are on one side."""
        steps = self._pairs(place).group_by("probability").agg(pl.col("came").sum(), rows=pl.len())
        steps = steps.sort("probability", descending=True)
        hits = np.append(0, steps["came"].to_numpy().cumsum())
        alarms = np.append(0, (steps["rows"] - steps["came"]).to_numpy().cumsum())
        curve = pl.DataFrame(
            {"false_rate": alarms / (alarms[-1] or 1), "true_rate": hits / (hits[-1] or 1)}
        )
        kept = np.unique(np.linspace(0, steps.height, MOST_ROC_POINTS).round().astype(int))
        return curve[kept] if hits[-1] and alarms[-1] else curve.clear()

    def calibration(self, place: int) -> pl.DataFrame:
        """`probability, share, rows` in groups of equal size. Equal forecasts share a group."""
        group = (pl.col("probability").rank("min") - 1).cast(pl.Int64) * BINS // pl.len()
        return (
            self._pairs(place)
            .group_by(group=group)
            .agg(pl.col("probability").mean(), share=pl.col("came").mean(), rows=pl.len())
            .sort("group")
            .drop("group")
        )

    def _pairs(self, place: int) -> pl.DataFrame:
        came = (self.truth == place).astype(np.int64)
        return pl.DataFrame({"probability": self.probabilities[:, place], "came": came})


def _mean_share(parts: Ints, wholes: Ints) -> float | None:
    """Among several classes, one with no rows counts as 0, as in scikit-learn."""
    return float(np.mean(parts / np.maximum(wholes, 1))) if wholes.any() else None


def _auc(came: Flags, probability: Floats) -> float | None:
    hits, others = int(came.sum()), int((~came).sum())
    if not hits or not others:
        return None
    ranks = pl.Series(probability).rank().to_numpy()
    return float((ranks[came].sum() - hits * (hits + 1) / 2) / (hits * others))
