"""A run's forecasts of classes beside the naive ones, and the tables that show them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import floats
from outsample.evidence.classes import Classified
from outsample.study.chain import Chain

NAMES = {-1: "Down", 0: "Neither", 1: "Up"}


@dataclass(frozen=True)
class ClassForecasts:
    """The rows follow those of the forecasts whose label is known."""

    names: tuple[str, ...]
    model: Classified
    naive: Classified
    """The classes' shares of each fold's training rows."""

    @classmethod
    def of(cls, chain: Chain) -> Self | None:
        """None where the forecast is not of classes, or no label is known."""
        if chain.plan.forecast_kind != "probability":
            return None
        if not (scored := chain.forecasts.drop_nulls("label")).height:
            return None
        classes, labels = chain.plan.label.classes, floats(scored["label"])
        each = [f"p{name}" for name in classes]
        if set(each) <= set(scored.columns):
            probabilities = scored.select(each).to_numpy()
        else:  # One number is the chance of the top class against the rest.
            forecast = floats(scored["forecast"])
            classes, probabilities = classes[-2:], np.column_stack([1 - forecast, forecast])
        rates = np.zeros((chain.folds[-1].number + 1, len(classes)))
        for fold in chain.folds:
            # A supplied forecast has no training rows, so it must beat the tested rows' own shares.
            seen = fold.fit.train.labels if len(fold.fit.train) else labels
            rates[fold.number] = np.bincount(_places(classes, seen), None, len(classes)) / len(seen)
        truth, naive = _places(classes, labels), rates[scored["fold"].to_numpy()]
        return cls(
            _names(classes, bool(chain.plan.label.follows)),
            Classified(truth, probabilities),
            Classified(truth, naive),
        )


def class_tables(chain: Chain) -> dict[str, pl.DataFrame]:
    if (forecasts := ClassForecasts.of(chain)) is None:
        return {}
    names, model = forecasts.names, forecasts.model
    confusion = pl.DataFrame(
        {"outcome": names[true], "called": names[called], "rows": int(rows)}
        for (true, called), rows in np.ndenumerate(model.confusion())
    )
    return {"confusion": confusion} | {
        name: pl.concat(
            table(place).select(pl.lit(names[place]).alias("class"), pl.all())
            for place in model.scored
        )
        for name, table in {"roc": model.roc, "calibration": model.calibration}.items()
    }


def _places(classes: tuple[int, ...], labels: Floats) -> Ints:
    """A label below the lowest class joins it."""
    return np.searchsorted(classes, labels)


def _names(classes: tuple[int, ...], meta: bool) -> tuple[str, ...]:
    if meta:
        return ("Did not pay", "Paid")
    return ("Not up", "Up") if classes == (0, 1) else tuple(NAMES[name] for name in classes)
