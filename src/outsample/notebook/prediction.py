"""A prediction that shows itself."""

from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any

from outsample.study import predicting
from outsample.study.run import Run


class Prediction(predicting.Prediction):
    """What `predict` found. In each table, `time` and `end` are the deciding bar's."""

    def _repr_html_(self) -> str:
        from outsample.report.cards import prediction_card

        return prediction_card(self)


def predict(
    run: Run | str | Path,
    data: Any = None,
    *,
    since: date | str | None = None,
    now: date | str | None = None,
    trust: Collection[str] = (),
    fit: str = "final",
) -> Prediction:
    found = predicting.predict(run, data, since=since, now=now, trust=trust, fit=fit)
    return Prediction(**vars(found))


predict.__doc__ = predicting.predict.__doc__
