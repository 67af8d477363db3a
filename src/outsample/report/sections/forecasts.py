"""How good the forecasts were."""

from outsample.report import formats, plots
from outsample.report.blocks import Section, Table, Text
from outsample.report.formats import Format
from outsample.study.run import Run

SCORES: dict[str, tuple[str, str, Format]] = {
    "rmse": ("Root mean squared error", "lower", formats.precise),
    "mae": ("Mean absolute error", "lower", formats.precise),
    "correlation": ("Correlation", "higher", formats.correlation),
    "weighted_correlation": ("Weighted correlation", "higher", formats.correlation),
    "ic": ("Information coefficient", "higher", formats.correlation),
    "rank_ic": ("Rank information coefficient", "higher", formats.correlation),
    "hit_rate": ("Hit rate", "higher", formats.share),
    "accuracy": ("Accuracy", "higher", formats.share),
    "precision": ("Precision", "higher", formats.share),
    "recall": ("Recall", "higher", formats.share),
    "f1": ("F1", "higher", formats.correlation),
    "auc": ("Area under the ROC curve", "higher", formats.correlation),
    "log_loss": ("Log loss", "lower", formats.precise),
    "brier": ("Brier score", "lower", formats.precise),
}
BASELINES = {
    "value": "forecasts no change, or for the hit rate always a rise",
    "price": "forecasts the last close, or for the hit rate always a rise",
    "probability": "forecasts how common each class is, and so calls the majority",
    "position": "is always long",
}


def scores(run: Run) -> Section | None:
    """Each score beside that of a naive forecast."""
    forecast = run.summary["forecast"]
    priced, rows = forecast.get("of_price"), []
    for key, score in forecast["scores"].items():
        if key == "pinball":  # It has another baseline, and a section of its own.
            continue
        name, better, show = SCORES.get(key, (key, formats.MISSING, formats.precise))
        show = formats.price if priced and key in ("rmse", "mae") else show
        rows.append([name, show(score["model"]), show(score["baseline"]), better])
    if not rows:
        return None
    remarks = [f"From {forecast['rows']:,} forecasts. Scores never decide the verdict."]
    if priced:
        remarks.append("Errors are in the price's units. The rest score the change from the close.")
    baseline = BASELINES["price" if priced else forecast["kind"]]
    return Section(
        "Forecast quality",
        f"A useful model beats the baseline, which {baseline}.",
        [Table(["Score", "Model", "Baseline", "Better"], rows), Text(remarks)],
        wide=False,
    )


def bins(run: Run) -> Section | None:
    """What happened after low and high forecasts."""
    if (groups := run.table("forecast_bins")) is None or groups.height < 2:
        return None
    if run.table("calibration") is not None:  # which shows the same for classes
        return None
    outcomes = plots.line(
        groups.sort("forecast"),
        "forecast",
        "label",
        plots.BLUE,
        mode="lines+markers",
        hovertemplate="Forecast %{x}<br>Outcome %{y}<extra></extra>",
    )
    of = " change" if run.summary["forecast"].get("of_price") else ""
    chart = plots.chart(
        [outcomes],
        260,
        xaxis=plots.titled(f"Mean forecast{of}") | plots.PLAIN | {"nticks": 5},
        yaxis=plots.titled(f"Mean actual{of}" if of else "Mean outcome") | plots.PLAIN,
    )
    guide = "With forecasts sorted into groups by size, a useful model's line climbs to the right."
    return Section("Forecast and outcome", guide, [chart], wide=False)
