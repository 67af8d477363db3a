"""How good the forecasts were, and how the model came to them."""

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Section, Table, Text
from outsample.report.formats import Format
from outsample.study.run import Run

MOST_FEATURES = 12
MOST_LOSS_CURVES = 7

SCORES: dict[str, tuple[str, str, Format]] = {
    "rmse": ("Root mean squared error", "lower", formats.precise),
    "mae": ("Mean absolute error", "lower", formats.precise),
    "correlation": ("Correlation", "higher", formats.correlation),
    "hit_rate": ("Hit rate", "higher", formats.share),
    "accuracy": ("Accuracy", "higher", formats.share),
    "auc": ("Area under the ROC curve", "higher", formats.correlation),
    "log_loss": ("Log loss", "lower", formats.precise),
    "brier": ("Brier score", "lower", formats.precise),
}
BASELINES = {
    "value": "forecasts no change, or for the hit rate always a rise",
    "probability": "forecasts how often the training rows rose",
    "position": "is always long",
}


def scores(run: Run) -> Section | None:
    """Each score beside that of a naive forecast."""
    forecast = run.summary["forecast"]
    rows = []
    for key, score in forecast["scores"].items():
        name, better, show = SCORES.get(key, (key, formats.MISSING, formats.precise))
        rows.append([name, show(score["model"]), show(score["baseline"]), better])
    if not rows:
        return None
    return Section(
        "Forecast quality",
        f"A useful model beats the baseline, which {BASELINES[forecast['kind']]}.",
        [
            Table(["Score", "Model", "Baseline", "Better"], rows),
            Text([f"From {forecast['rows']:,} forecasts. Scores never decide the verdict."]),
        ],
        wide=False,
    )


def bins(run: Run) -> Section | None:
    """What happened after low and high forecasts."""
    if (groups := run.table("forecast_bins")) is None or groups.height < 2:
        return None
    outcomes = plots.line(
        groups.sort("forecast"),
        "forecast",
        "label",
        plots.BLUE,
        mode="lines+markers",
        hovertemplate="Forecast %{x}<br>Outcome %{y}<extra></extra>",
    )
    chart = plots.chart(
        [outcomes],
        260,
        xaxis=plots.titled("Mean forecast") | plots.PLAIN | {"nticks": 5},
        yaxis=plots.titled("Mean outcome") | plots.PLAIN,
    )
    guide = "With forecasts sorted into groups by size, a useful model's line climbs to the right."
    return Section("Forecast and outcome", guide, [chart], wide=False)


def importance(run: Run) -> Section | None:
    """The features that weighed most, over all folds."""
    if (shares := run.table("importance")) is None or shares.is_empty():
        return None
    features = shares.group_by("feature").agg(
        pl.col("importance").sum() / shares["fold"].n_unique()
    )
    top = (
        features.sort("importance", "feature", descending=[True, False])
        .head(MOST_FEATURES)
        .with_row_index("rank")
        .with_columns(label=formats.clipped("feature"))
    )
    bars = plots.trace(
        "bar",
        top,
        "importance",
        "rank",
        orientation="h",
        hovertext=plots.values(top["feature"]),
        hovertemplate="%{hovertext}: %{x}<extra></extra>",
    )
    names = {"tickvals": plots.values(top["rank"]), "ticktext": plots.values(top["label"])}
    chart = plots.chart(
        [bars],
        50 + 22 * top.height,
        xaxis=plots.PERCENT | {"showgrid": True},
        yaxis=plots.ROWS | names,
        bargap=0.35,
    )
    hidden = features.height > top.height
    remarks = [f"The first {top.height} of {features.height:,} features."] if hidden else []
    guide = "Each feature's mean share over the folds, which shows use and does not prove worth."
    return Section("What the model relied on", guide, [chart, Text(remarks)], wide=False)


def loss(run: Run) -> Section | None:
    """Validation loss as each fold's model trained."""
    if (losses := run.table("loss")) is None or losses.is_empty():
        return None
    folds = losses.partition_by("fold")
    curves = [
        plots.line(fold, "round", "loss", None, name=f"Fold {fold['fold'][0]}")
        for fold in folds[-MOST_LOSS_CURVES:]
    ]
    chart = plots.chart(
        curves, xaxis=plots.titled("Round"), yaxis=plots.titled("Validation loss") | plots.PLAIN
    )
    hidden = len(folds) > len(curves)
    remarks = [f"The last {len(curves)} of {len(folds):,} folds."] if hidden else []
    guide = "Loss on rows held back from training falls while the model learns something real."
    return Section("Training", guide, [chart, Text(remarks)], wide=False)
