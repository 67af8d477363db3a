"""How well the forecasts told classes apart."""

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Section, Spec, Table, Text
from outsample.study.run import Run

COLOURS = {"Down": plots.RED, "Neither": plots.AMBER}


def confusion(run: Run) -> Section | None:
    """What was called against what happened."""
    if (cells := run.table("confusion")) is None:
        return None
    names = cells["outcome"].unique(maintain_order=True).to_list()
    counts = cells.pivot("called", index="outcome", values="rows")
    table = Table(
        ["Outcome", *(f"Called {name.lower()}" for name in names)],
        [[outcome, *map(formats.count, rows)] for outcome, *rows in counts.rows()],
    )
    guide = "Each forecast calls its likeliest class, so right calls lie on the diagonal."
    scope = f"for the class '{names[1].lower()}'" if len(names) == 2 else "means over the classes"
    remark = f"Precision, recall, F1 and the area under the ROC curve are {scope}."
    return Section("Confusion matrix", guide, [table, Text([remark])], wide=False)


def roc(run: Run) -> Section | None:
    """Hits against false alarms, at every threshold."""
    if (points := run.table("roc")) is None:
        return None
    span = plots.PERCENT | {"range": [-0.01, 1.01]}
    chart = plots.chart(
        [_diagonal("Chance", 0, 1), *_curves(points, "false_rate", "true_rate")],
        xaxis=plots.titled("False positive rate") | span,
        yaxis=plots.titled("True positive rate") | span,
    )
    guide = "A model that ranks a class above the rest bows above the line of chance."
    return Section("ROC curve", guide, [chart], wide=False)


def calibration(run: Run) -> Section | None:
    """Whether the probabilities mean what they say."""
    if (groups := run.table("calibration")) is None:
        return None
    both = [*groups["probability"], *groups["share"]]
    chart = plots.chart(
        [
            _diagonal("Exact", min(both), max(both)),
            *_curves(groups, "probability", "share", mode="lines+markers"),
        ],
        xaxis=plots.titled("Forecast probability") | plots.PERCENT | {"nticks": 6},
        yaxis=plots.titled("How often it happened") | plots.PERCENT,
    )
    guide = "With forecasts sorted into groups by size, true probabilities follow the dotted line."
    return Section("Calibration", guide, [chart], wide=False)


def _curves(points: pl.DataFrame, x: str, y: str, mode: str = "lines") -> list[Spec]:
    return [
        plots.line(own, x, y, COLOURS.get(name, plots.BLUE), name=name, mode=mode)
        for (name,), own in points.partition_by("class", as_dict=True).items()
    ]


def _diagonal(name: str, low: float, high: float) -> Spec:
    stroke = {"color": plots.GREY, "width": 1.2, "dash": "dot"}
    return {"x": [low, high], "y": [low, high], "name": name, "mode": "lines", "line": stroke}
