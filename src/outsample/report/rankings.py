"""Charts with a row for each of the top features, from a table of `fold, feature, importance`."""

from typing import Any

import numpy as np
import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Block, Chart, Spec, Text

MOST_FEATURES, MOST_BOXES = 12, 20
MOST_DOTS = 300  # a feature
LONGEST_BESIDE, LONGEST_ABOVE = 24, 44  # letters in a name, by where it fits on a phone
FILL = "#7fa0d6"
ABOVE: Spec = {"xref": "paper", "x": 0, "yshift": 14, "showarrow": False}


def bars(table: pl.DataFrame, scale: Spec, title: str = "") -> list[Block]:
    """The mean over the folds."""
    top = _top(table)
    signed = (table["importance"] < 0).any()  # otherwise a whisker stops at zero
    below = top["spread"] if signed else top["spread"].clip(upper_bound=top["importance"])
    spread = {
        "visible": table["fold"].n_unique() > 1,
        "arrayminus": plots.values(below),
        "array": plots.values(top["spread"]),
        "color": plots.INK,
        "thickness": 1,
        "width": 3,
    }
    trace = plots.trace(
        "bar",
        top,
        "importance",
        "rank",
        orientation="h",
        marker={"color": FILL},
        error_x=spread,
        hovertext=plots.values(top["feature"]),
        hovertemplate="%{hovertext}: %{x}<extra></extra>",
    )
    return [_chart(trace, top, scale | {"zeroline": True}, title), _left_out(top, table)]


def whiskers(table: pl.DataFrame) -> Text:
    """What the whiskers of `bars` mean, where it has any."""
    several = table["fold"].n_unique() > 1
    return Text(["Whiskers reach one standard deviation across folds."] if several else [])


def boxes(table: pl.DataFrame) -> list[Block]:
    """The spread over the folds."""
    top = _top(table, MOST_BOXES)
    trace = plots.trace(
        "box",
        _with_ranks(_by_fold(table), top),
        "importance",
        "rank",
        orientation="h",
        width=_thickness(top),
        boxpoints=False,
        line={"color": plots.BLUE, "width": 1},
        fillcolor=plots.PALE,
        hoverinfo="x",
    )
    return [_chart(trace, top, plots.PERCENT | {"rangemode": "tozero"}), _left_out(top, table)]


def dots(parts: pl.DataFrame, table: pl.DataFrame) -> Chart:
    """A sample of `parts`, which has `feature, value, shap`, coloured by the value's rank."""
    top, place, count = _top(table), pl.int_range(pl.len()), pl.len()
    sample = (
        _with_ranks(parts, top)
        .filter((place % ((count - 1) // MOST_DOTS + 1) == 0).over("feature"))
        .with_columns(level=((pl.col("value").rank() - 0.5) / count).over("feature").fill_null(0.5))
    )
    scatter = np.random.default_rng(0).uniform(-0.5, 0.5, sample.height) * _thickness(top)
    sample = sample.with_columns(row=(pl.col("rank") + pl.Series(scatter)).round(2))
    marker = {
        "size": 4,
        "opacity": 0.75,
        "color": plots.values(sample["level"].round(2)),
        "colorscale": [[0, plots.BLUE], [0.5, "#c9cfd8"], [1, plots.RED]],
        "cmin": 0,
        "cmax": 1,
        "colorbar": plots.COLOUR_KEY | {"tickvals": [0, 1], "ticktext": ["Low", "High"]},
    }
    trace = plots.trace("scatter", sample, "shap", "row", mode="markers", marker=marker)
    scale = plots.titled("Change in the forecast") | plots.PLAIN | {"zeroline": True}
    return _chart(trace, top, scale, hovermode=False)


def _chart(trace: Spec, top: pl.DataFrame, scale: Spec, title: str = "", **layout: Any) -> Chart:
    names = plots.values(top.select(formats.clipped("feature", LONGEST_ABOVE)).to_series())
    rows = plots.ROWS | {"tickvals": plots.values(top["rank"]), "ticktext": names}
    if above := _named_above(top):
        rows |= {"showticklabels": False, "autorange": False, "range": [top.height - 0.6, -0.8]}
        layout["annotations"] = [ABOVE | {"y": y, "text": name} for y, name in enumerate(names)]
    gap = 1 - _thickness(top)
    across = scale | {"showgrid": True, "nticks": 5}
    figure = plots.figure([trace], xaxis=across, yaxis=rows, bargap=gap, **layout)
    height = 50 + (32 if above else 22) * top.height + 25 * ("title" in scale)
    return Chart({"": figure}, height, title)


def _named_above(top: pl.DataFrame) -> bool:
    """Beside their rows, long names would leave the chart no room."""
    return (top["feature"].str.len_chars() > LONGEST_BESIDE).any()


def _thickness(top: pl.DataFrame) -> float:
    """The share of its row that a bar fills."""
    return 0.3 if _named_above(top) else 0.65


def _by_fold(table: pl.DataFrame) -> pl.DataFrame:
    """A feature that a fold left out counts as 0 there."""
    grid = table.select("fold").unique().join(table.select("feature").unique(), how="cross")
    filled = grid.join(table, on=["fold", "feature"], how="left")
    return filled.with_columns(pl.col("importance").fill_null(0)).sort("fold", "feature")


def _top(table: pl.DataFrame, most: int = MOST_FEATURES) -> pl.DataFrame:
    size = pl.col("importance")
    return (
        _by_fold(table)
        .group_by("feature")
        .agg(importance=size.mean(), spread=size.std())
        .sort("importance", "feature", descending=[True, False])
        .head(most)
        .with_row_index("rank")
    )


def _with_ranks(rows: pl.DataFrame, top: pl.DataFrame) -> pl.DataFrame:
    return rows.join(top.select("feature", "rank"), "feature", maintain_order="left")


def _left_out(top: pl.DataFrame, table: pl.DataFrame) -> Text:
    return Text(formats.shown("first", top.height, table["feature"].n_unique(), "features"))
