"""Labels drawn over the price."""

import polars as pl

from outsample.report import plots
from outsample.report.blocks import Chart, Section, Spec, Text
from outsample.study.run import Run

MARKS = {
    "Up": ("triangle-up", plots.GREEN),
    "Paid": ("circle", plots.GREEN),
    "Down": ("triangle-down", plots.RED),
    "Not up": ("triangle-down", plots.RED),
    "Did not pay": ("x", plots.RED),
    "Neither": ("circle", plots.GREY),
}


def labels(run: Run) -> Section | None:
    """A close-up and a full view of each symbol in the run's table of labels."""
    marks, bars = run.table("labels"), run.table("bars")
    if marks is None or bars is None:
        return None
    views: dict[str, Spec] = {}
    remarks = []
    for (symbol,), own in marks.group_by("symbol", maintain_order=True):
        prices, latest = bars.filter(symbol=symbol), own.filter("latest")
        if latest.height < own.height:
            recent = prices.filter(pl.col("time") >= latest["time"][0])
            views[f"{symbol}: latest labels"] = draw_labels(recent, latest)
        views[f"{symbol}: whole span"] = draw_labels(prices, own.filter("sampled"))
        if not own["sampled"].all():
            remarks = ["The whole span marks an evenly spaced sample of the labels."]
    guide = "Each mark is what the model was asked to forecast at that close, known only later."
    return Section("Labels", guide, [Chart(views, 340), Text(remarks)])


def draw_labels(prices: pl.DataFrame, marks: pl.DataFrame) -> Spec:
    """One symbol's close, with a mark for each label, shaped and coloured by its `meaning`."""
    traces = [plots.line(prices, "time", "close", plots.GREY, 1, name="Close", hoverinfo="skip")]
    for meaning, (shape, colour) in MARKS.items():
        if (own := marks.filter(meaning=meaning)).height:
            style = {
                "name": meaning,
                "mode": "markers",
                "marker": {"symbol": shape, "color": colour, "size": 7 if len(marks) < 500 else 5},
                "text": plots.values(own["known_at"]),
                "hovertemplate": "%{x}<br>Close %{y}<br>Known at %{text}",
            }
            traces.append(plots.trace("scatter", own, "time", "close", **style))
    dates = plots.open_hours(prices["time"])
    return plots.figure(traces, xaxis=dates, yaxis=plots.PRICE, showlegend=True)
