"""What the models relied on."""

import polars as pl

from outsample.report import fits, plots, rankings
from outsample.report.blocks import Block, Chart, Section, Spec, Text
from outsample.study.run import Run

ROLES = {"past": "Past inputs", "known": "Inputs known in advance", "static": "Static inputs"}


def importance(run: Run) -> Section | None:
    """The model's own measure."""
    table, title = run.table("importance"), "What the model relied on"
    basket = len(run.summary["data"]["symbols"]) > 1
    if table is not None and basket and table["fold"].n_unique() > 1:
        guide = "A box spans a feature's shares by fold. They show use and do not prove worth."
        return Section(title, guide, rankings.boxes(table), wide=False)
    guide = "Each feature's mean share over the folds, which shows use and does not prove worth."
    return _bars(table, title, guide, plots.PERCENT)


def mda(run: Run) -> Section | None:
    """What shuffling each feature cost out of sample."""
    guide = "How much the test error rose when a feature was shuffled: at zero it was of no use."
    return _bars(run.table("mda"), "Permutation importance (MDA)", guide, plots.PERCENT)


def shap(run: Run) -> Section | None:
    """The mean size of each feature's part in a forecast."""
    guide = "How far each feature moved a test forecast on average, rightly or wrongly."
    return _bars(run.table("shap"), "SHAP importance", guide, plots.PLAIN)


def shap_summary(run: Run) -> Section | None:
    """Each feature's part in single forecasts, coloured by its value."""
    if (parts := run.table("shap_values")) is None or (sizes := run.table("shap")) is None:
        return None
    guide = "Each dot is a test row: red on the right means that high values raised the forecast."
    return Section("SHAP summary", guide, [rankings.dots(parts, sizes)], wide=False)


def variables(run: Run) -> Section | None:
    """The weight that a network's variable selection gave each input, among those of its role."""
    if (weights := run.table("variables")) is None:
        return None
    # Each fit's weights sum to 1, so this is the mean over a fold's symbols.
    share = pl.col("weight") / pl.col("weight").sum().over("fold", "role")
    shares = (
        weights.with_columns(share)
        .group_by("role", "fold", "feature")
        .agg(importance=pl.sum("weight"))
    )
    blocks: list[Block] = []
    for role, title in ROLES.items():
        if (own := shares.filter(role=role)).height:
            blocks += rankings.bars(own, plots.PERCENT, title)
    guide = "Each input's mean share among its kind, which shows use and does not prove worth."
    return Section("Variable weights", guide, [*blocks, rankings.whiskers(weights)], wide=False)


def attention(run: Run) -> Section | None:
    """The weight of each step of the window, over all folds and in each."""
    if (weights := run.table("attention")) is None:
        return None
    each, remarks = fits.latest(weights)
    views = {name: _weights(own) for name, own in each.items()}
    if len(each) > 1:
        # Tuned windows differ, and a step outside one has no weight in it.
        count = weights.n_unique(fits.keys(weights))
        mean = weights.group_by("lag").agg(pl.col("weight").sum() / count).sort("lag")
        views = {"Mean of all folds": _weights(mean)} | views
    guide = "Each step's mean weight in the window, which shows use and does not prove worth."
    return Section("Attention", guide, [Chart(views, 260), Text(remarks)], wide=False)


def _bars(table: pl.DataFrame | None, title: str, guide: str, scale: Spec) -> Section | None:
    if table is None or table.is_empty():
        return None
    blocks = [*rankings.bars(table, scale), rankings.whiskers(table)]
    return Section(title, guide, blocks, wide=False)


def _weights(weights: pl.DataFrame) -> Spec:
    hover = "%{x} bars back: %{y}<extra></extra>"
    bars = plots.trace(
        "bar", weights, "lag", "weight", marker={"color": rankings.FILL}, hovertemplate=hover
    )
    back = plots.titled("Bars before the latest") | {"autorange": "reversed"}
    return plots.figure([bars], xaxis=back | plots.whole(weights.height), yaxis=plots.PERCENT)
