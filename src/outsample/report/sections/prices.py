"""Forecasts drawn over what happened, beside the last close."""

import polars as pl

from outsample.evidence.remarks import BEATS_NAIVE
from outsample.report import formats, plots
from outsample.report.blocks import Block, Chart, Column, Section, Spec, Table, Text
from outsample.report.thinning import thin
from outsample.study.run import Run

CLOSE_UP = 100  # forecasts
MOST_POINTS = 2000
MOST_GENERATED = 12
# Broad and pale, or a forecast that copies it would hide it.
LAST_CLOSE: Spec = {"name": "Last close", "colour": "#f3cf8e", "width": 6}
ERROR_COLUMNS: list[Column] = [
    ("step", "Bars ahead", formats.count),
    ("rmse", "RMSE", formats.price),
    ("baseline_rmse", "Last close", formats.price),
    ("mae", "MAE", formats.price),
    ("baseline_mae", "Last close", formats.price),
]


def against_actual(run: Run) -> Section | None:
    """A close-up and a full view of each symbol's forecast prices or quantiles."""
    if (lines := run.table("forecast_lines")) is None:
        return None
    priced = "baseline" in lines.columns
    views: dict[str, Spec] = {}
    remarks = []
    for (symbol,), own in lines.group_by("symbol", maintain_order=True):
        if own.height > CLOSE_UP:
            views[f"{symbol}: latest forecasts"] = _view(own.tail(CLOSE_UP))
        # All lines keep the same rows. Of returns, the extremes alone would shame any band.
        kept = thin(own, "label") if priced else own.gather_every(-(-own.height // MOST_POINTS))
        views[f"{symbol}: whole span"] = _view(kept)
        if kept.height < own.height:
            remarks = ["The whole span is thinned for drawing."]
    guide = "Each forecast and its band stand at the bar that made them, with what then happened."
    blocks: list[Block] = [Chart(views, 380), Text(remarks)]
    if priced:
        guide = (
            "Each forecast stands at the bar that made it. One that hugs the last close looks "
            "accurate from afar, and knows nothing."
        )
        blocks.insert(0, Text([_against_last_close(run)], stressed=True))
    return Section("Forecast and actual", guide, blocks)


def step_errors(run: Run) -> Section | None:
    """The error at each step ahead. With one step, the scores already give it."""
    if (errors := run.table("step_errors")) is None or errors.height < 2:
        return None
    mode = "lines+markers" if errors.height <= 30 else "lines"
    chart = plots.chart(
        [
            plots.line(errors, "step", "baseline_rmse", **LAST_CLOSE),
            plots.line(errors, "step", "rmse", plots.BLUE, name="Forecast", mode=mode),
        ],
        240,
        xaxis=plots.titled("Bars ahead") | plots.whole(errors.height),
        yaxis=plots.titled("Root mean squared error") | plots.PLAIN,
        hovermode="x unified",
    )
    guide = "Errors grow with the distance. A useful model stays below the last close."
    return Section("Error by step", guide, [chart, Table.of(errors, ERROR_COLUMNS)], wide=False)


def generated(run: Run) -> Section | None:
    """Paths that the latest folds' models made from their own output."""
    if (paths := run.table("generated")) is None:
        return None
    paths = paths.sort("fold", descending=True, maintain_order=True)
    views = {
        f"{own['symbol'][0]}: fold {own['fold'][0]}": plots.figure(
            [
                _dated(own, "actual", plots.INK, "Actual"),
                _dated(own, "generated", plots.BLUE, "Generated"),
            ],
            xaxis=plots.titled("Bars ahead") | plots.whole(own.height),
            yaxis=plots.PRICE,
            showlegend=True,
        )
        for own in paths.partition_by("fold", "symbol")[:MOST_GENERATED]
    }
    guide = (
        "The model is fed its own output and sees no new price, so its path soon settles or "
        "drifts. Nothing is traded on it."
    )
    return Section("Generated path", guide, [Chart(views)], wide=False)


def _dated(path: pl.DataFrame, column: str, colour: str, name: str) -> Spec:
    kept = thin(path, column)
    times = plots.values(kept["time"].dt.strftime("%F %R").fill_null("Past the data's end"))
    hover: Spec = {"text": times, "hovertemplate": "%{text}<br>%{y}"}
    return plots.line(kept, "step", column, colour, name=name, **hover)


def _against_last_close(run: Run) -> str:
    rmse, test = run.summary["forecast"]["scores"]["rmse"], run.summary["evidence"]
    sizes = f"{formats.price(rmse['model'])} against {formats.price(rmse['baseline'])}"
    if rmse["model"] >= rmse["baseline"]:
        return f"The forecast is no better than the last close: its RMSE is {sizes}."
    if not test["diebold_mariano"] or test["diebold_mariano"]["p_value"] > BEATS_NAIVE:
        return f"The forecast is no better than the last close: an RMSE of {sizes} could be luck."
    return (
        f"The forecast beats the last close, with an RMSE of {sizes}. "
        "Only the verdict says whether that can be traded."
    )


def _view(lines: pl.DataFrame) -> Spec:
    traces = [*_band(lines), plots.line(lines, "time", "label", plots.INK, 1, name="Actual")]
    if priced := "baseline" in lines.columns:
        traces.insert(-1, plots.line(lines, "time", "baseline", **LAST_CLOSE))
    else:  # A line through returns would hide the band.
        size = 5 if lines.height <= CLOSE_UP else 3
        traces[-1] |= {"mode": "markers", "marker": {"color": plots.INK, "size": size}}
    traces.append(plots.line(lines, "time", "forecast", plots.BLUE, name="Forecast"))
    return plots.figure(
        traces,
        xaxis=plots.open_hours(lines["time"]),
        yaxis=plots.PRICE if priced else plots.PERCENT,
        hovermode="x unified",
        legend={"traceorder": "reversed"},
    )


def _band(lines: pl.DataFrame) -> list[Spec]:
    """From the lowest quantile to the highest."""
    levels = {float(name[1:]): name for name in lines.columns if name.startswith("q")}
    if len(levels) < 2:
        return []
    low, high = min(levels), max(levels)
    edge = {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip", "legendgroup": "band"}
    fill = {"fill": "tonexty", "fillcolor": plots.PALE, "name": f"{100 * (high - low):.4g}% band"}
    return [
        plots.trace("scatter", lines, "time", levels[low], showlegend=False, **edge),
        plots.trace("scatter", lines, "time", levels[high], **fill, **edge),
    ]
