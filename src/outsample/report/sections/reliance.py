"""Which features the models chose and relied on."""

import numpy as np
import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Block, Chart, Section, Spec, Table, Text
from outsample.study.run import Run

MOST_FEATURES, MOST_BOXES = 12, 20
ROLES = {"past": "past inputs", "known": "inputs known in advance", "static": "static inputs"}
MOST_DOTS = 300  # a feature
MOST_SELECTED, MOST_FOLDS_NAMED = 100, 12


def importance(run: Run) -> Section | None:
    """The model's own measure."""
    table, title = run.table("importance"), "What the model relied on"
    if (
        table is not None
        and table["fold"].n_unique() > 1
        and len(run.summary["data"]["symbols"]) > 1
    ):
        return _boxes(table, title)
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
    top = _ranked(sizes).head(MOST_FEATURES)
    place, count = pl.int_range(pl.len()), pl.len()
    dots = (
        parts.join(top.select("feature", "rank"), on="feature", maintain_order="left")
        .filter((place % ((count - 1) // MOST_DOTS + 1) == 0).over("feature"))
        .with_columns(level=((pl.col("value").rank() - 0.5) / count).over("feature").fill_null(0.5))
    )
    scatter = np.random.default_rng(0).uniform(-0.3, 0.3, dots.height)
    dots = dots.with_columns(row=(pl.col("rank") + pl.Series(scatter)).round(2))
    ends = {"tickvals": [0, 1], "ticktext": ["Low", "High"], "thickness": 8, "outlinewidth": 0}
    marker = {
        "size": 4,
        "opacity": 0.75,
        "color": plots.values(dots["level"].round(2)),
        "colorscale": [[0, plots.BLUE], [0.5, "#c9cfd8"], [1, plots.RED]],
        "cmin": 0,
        "cmax": 1,
        "colorbar": ends,
    }
    chart = plots.chart(
        [plots.trace("scatter", dots, "shap", "row", mode="markers", marker=marker)],
        70 + 24 * top.height,
        xaxis=plots.titled("Change in the forecast")
        | plots.PLAIN
        | {"zeroline": True, "nticks": 5},
        yaxis=_named_rows(top),
        hovermode=False,
    )
    guide = "Each dot is a test row: red on the right means that high values raised the forecast."
    return Section("SHAP summary", guide, [chart], wide=False)


def selected(run: Run) -> Section | None:
    """The features that each fold kept."""
    if (chosen := run.table("selected")) is None:
        return None
    folds = chosen["fold"].n_unique()
    features = (
        chosen.group_by("feature")
        .agg(pl.col("fold").sort(), times=pl.len())
        .sort("times", "feature", descending=[True, False])
    )
    rows = [
        [feature, f"{times:,} of {folds:,}", "All" if times == folds else _listed(numbers)]
        for feature, numbers, times in features.head(MOST_SELECTED).rows()
    ]
    table, remarks = (
        Table(["Feature", "Kept by", "Folds"], rows),
        _shown(len(rows), features.height),
    )
    guide = "Each fold chose on its own training rows, and a real signal is kept by most."
    return Section("Selected features", guide, [table, Text(remarks)], wide=False)


def variables(run: Run) -> Section | None:
    """The weight that a network's variable selection gave each input, among those of its role."""
    if (weights := run.table("variables")) is None:
        return None
    blocks: list[Block] = []
    for role, name in ROLES.items():
        if (own := weights.filter(role=role)).height:
            # Each fit's weights sum to 1, so this is the mean over a fold's symbols.
            share = pl.col("weight") / pl.col("weight").sum().over("fold")
            shares = (
                own.with_columns(share).group_by("fold", "feature").agg(importance=pl.sum("weight"))
            )
            chart, left_out = _bar_chart(
                shares, plots.PERCENT | plots.titled(f"Share among {name}")
            )
            blocks += [chart, Text(left_out)]
    guide = "The mean weight of each input on test rows, which shows use and does not prove worth."
    return Section("Variable weights", guide, [*blocks, Text(_whiskers(weights))], wide=False)


def differenced(run: Run) -> Section | None:
    """The features that each fold took the changes of."""
    if (tested := run.table("differenced")) is None:
        return None
    folds, changed = tested["fold"].n_unique(), tested.filter("differenced")
    features = changed.group_by("feature", maintain_order=True).agg(pl.col("fold").n_unique())
    names = [
        name if times == folds else f"{name} ({times:,} of {folds:,} folds)"
        for name, times in features.head(MOST_SELECTED).rows()
    ]
    line = f"Differenced {features.height:,} of {tested['feature'].n_unique():,} features"
    guide = "Where an ADF test on a fold's training rows left a unit root, the model saw changes."
    line += f": {', '.join(names)}." if names else "."
    text = Text([line, *_shown(len(names), features.height)])
    return Section("Differenced features", guide, [text], wide=False)


def _bars(table: pl.DataFrame | None, title: str, guide: str, scale: Spec) -> Section | None:
    if table is None or table.is_empty():
        return None
    chart, left_out = _bar_chart(table, scale)
    return Section(title, guide, [chart, Text(_whiskers(table) + left_out)], wide=False)


def _whiskers(table: pl.DataFrame) -> list[str]:
    several = table["fold"].n_unique() > 1
    return ["Whiskers reach one standard deviation across folds."] if several else []


def _bar_chart(table: pl.DataFrame, scale: Spec) -> tuple[Chart, list[str]]:
    """The top features, and a remark if there are more."""
    features, several = _ranked(table), table["fold"].n_unique() > 1
    top = features.head(MOST_FEATURES)
    signed = (table["importance"] < 0).any()  # otherwise a whisker stops at zero
    below = top["spread"] if signed else top["spread"].clip(upper_bound=top["importance"])
    whiskers = {
        "arrayminus": plots.values(below),
        "array": plots.values(top["spread"]),
        "color": plots.INK,
        "thickness": 1,
        "width": 3,
    }
    bars = plots.trace(
        "bar",
        top,
        "importance",
        "rank",
        orientation="h",
        marker={"color": "#7fa0d6"},
        error_x=whiskers | {"visible": several},
        hovertext=plots.values(top["feature"]),
        hovertemplate="%{hovertext}: %{x}<extra></extra>",
    )
    chart = plots.chart(
        [bars],
        50 + 22 * top.height + 45 * ("title" in scale),
        xaxis=scale | {"showgrid": True, "zeroline": True, "nticks": 5},
        yaxis=_named_rows(top),
        bargap=0.35,
    )
    return chart, _shown(top.height, features.height)


def _boxes(table: pl.DataFrame, title: str) -> Section:
    features = _ranked(table)
    top = features.head(MOST_BOXES)
    shares = _by_fold(table).join(top.select("feature", "rank"), "feature", maintain_order="left")
    boxes = plots.trace(
        "box",
        shares,
        "importance",
        "rank",
        orientation="h",
        boxpoints=False,
        line={"color": plots.BLUE, "width": 1},
        fillcolor=plots.PALE,
        hoverinfo="x",
    )
    chart = plots.chart(
        [boxes],
        50 + 22 * top.height,
        xaxis=plots.PERCENT | {"showgrid": True, "rangemode": "tozero", "nticks": 5},
        yaxis=_named_rows(top),
    )
    guide = "Each box spans a feature's shares in the folds, which show use and do not prove worth."
    return Section(title, guide, [chart, Text(_shown(top.height, features.height))], wide=False)


def _by_fold(table: pl.DataFrame) -> pl.DataFrame:
    """A feature that a fold left out counts as 0 there."""
    grid = table.select("fold").unique().join(table.select("feature").unique(), how="cross")
    filled = grid.join(table, on=["fold", "feature"], how="left")
    return filled.with_columns(pl.col("importance").fill_null(0)).sort("fold", "feature")


def _ranked(table: pl.DataFrame) -> pl.DataFrame:
    """Features by mean importance."""
    size = pl.col("importance")
    return (
        _by_fold(table)
        .group_by("feature")
        .agg(importance=size.mean(), spread=size.std())
        .sort("importance", "feature", descending=[True, False])
        .with_row_index("rank")
    )


def _named_rows(top: pl.DataFrame) -> Spec:
    labels = top.select(formats.clipped("feature")).to_series()
    return plots.ROWS | {"tickvals": plots.values(top["rank"]), "ticktext": plots.values(labels)}


def _listed(folds: list[int]) -> str:
    return ", ".join(map(str, folds[:MOST_FOLDS_NAMED])) + ", …" * (len(folds) > MOST_FOLDS_NAMED)


def _shown(shown: int, features: int) -> list[str]:
    return [f"The first {shown} of {features:,} features."] if features > shown else []
