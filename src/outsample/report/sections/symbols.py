"""Sections that only a study of several symbols has."""

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Section, Spec, Table, Text
from outsample.study.run import Run

MOST_LISTED = 30
MOST_MAPPED = 40


def by_symbol(run: Run) -> Section | None:
    """Each symbol's score and profit."""
    if (symbols := run.table("symbols")) is None:
        return None
    listed, remarks = symbols.sort("pnl", "symbol", descending=[True, False]), []
    if symbols.height > MOST_LISTED:
        half = MOST_LISTED // 2
        listed = pl.concat([listed.head(half), listed.tail(half)])
        remarks = [f"The {half} most and {half} least profitable of {symbols.height:,} symbols."]
    table = Table.of(
        listed.with_columns(formats.clipped("symbol")),
        [
            ("symbol", "Symbol", str),
            ("pnl", "Profit", formats.count),
            ("correlation", "Correlation", formats.correlation),
            ("weight", "Weight", formats.share),
            ("rows", "Forecasts", formats.count),
            ("trades", "Trades", formats.count),
            ("fees", "Fees", formats.count),
        ],
    )
    guide = "Profit after costs, with any hedge, and how well forecasts matched labels."
    return Section("By symbol", guide, [table, Text(remarks)])


def coefficients(run: Run) -> Section | None:
    """Whether forecasts told the symbols apart, over time."""
    if (stretches := run.table("ic")) is None:
        return None
    lines = [
        plots.line(stretches, "time", "ic", plots.GREY, name="Plain"),
        plots.line(stretches, "time", "rank_ic", plots.BLUE, name="Rank"),
    ]
    chart = plots.chart(
        lines, 260, xaxis=plots.DATES, yaxis=plots.PLAIN | {"rangemode": "tozero"}, hovermode="x"
    )
    remark = f"Means of {stretches['times'].sum():,} times, in {stretches.height} stretches."
    guide = "Above zero, the symbols with the higher forecasts did better than the others."
    return Section("Information coefficient", guide, [chart, Text([remark])])


def gaps(run: Run) -> Section | None:
    """Where each symbol has no bars."""
    if (cells := run.table("gaps")) is None:
        return None
    lacking = cells.group_by("symbol", maintain_order=True).agg(pl.col("missing").mean())
    if not lacking["missing"].max():
        return None
    worst = lacking.sort("missing", descending=True, maintain_order=True).head(MOST_MAPPED)
    cells = cells.join(worst, "symbol", "semi", maintain_order="left")
    heat = _heatmap(cells, "missing") | {
        "x": plots.values(cells["time"].unique(maintain_order=True)),
        # Steep at first, so that a short halt shows in a long stretch.
        "colorscale": [[0, plots.GRID], [0.02, plots.PALE], [0.25, plots.BLUE], [1, plots.INK]],
        "zmin": 0,
        "zmax": 1,
        "ygap": 1,
        "colorbar": plots.COLOUR_KEY | plots.PERCENT,
        "hovertemplate": "%{y}<br>From %{x}<br>%{z:.1%} missing<extra></extra>",
    }
    dates = plots.DATES | {"nticks": 4}
    chart = plots.chart([heat], _height(worst.height), xaxis=dates, yaxis=_names(cells))
    remarks = formats.shown("worst", worst.height, lacking.height, "symbols")
    guide = "Darker cells lack more bars: a halt, a late listing or an early end."
    return Section("Gaps", guide, [chart, Text(remarks)], wide=False)


def correlations(run: Run) -> Section | None:
    """How far the symbols move together."""
    if (cells := run.table("correlations")) is None:
        return None
    heat, names = _heatmap(cells, "correlation"), _names(cells)
    heat |= {
        "x": heat["y"],
        "colorscale": [[0, plots.RED], [0.5, "white"], [1, plots.BLUE]],
        "zmin": -1,
        "zmax": 1,
        "colorbar": plots.COLOUR_KEY,
        "hovertemplate": "%{y} and %{x}: %{z:.2f}<extra></extra>",
    }
    count, every = len(heat["y"]), len(run.summary["data"]["symbols"])
    across = names | {"autorange": True, "tickangle": -90, "showticklabels": count <= 20}
    chart = plots.chart([heat], _height(count) + 50, xaxis=across, yaxis=names)
    remarks = formats.shown("heaviest", count, every, "symbols")
    guide = "Of returns from bar to bar: the darker the blue, the more two symbols are one bet."
    return Section("Correlation between symbols", guide, [chart, Text(remarks)], wide=False)


def _heatmap(cells: pl.DataFrame, column: str) -> Spec:
    rows = cells.partition_by("symbol")
    shades = [plots.values(row[column].round(4)) for row in rows]
    names = cells["symbol"].unique(maintain_order=True)
    return {"type": "heatmap", "y": plots.values(names), "z": shades}


def _names(cells: pl.DataFrame) -> Spec:
    names = cells.select(pl.col("symbol").unique(maintain_order=True))
    return plots.ROWS | {
        "type": "category",
        "tickvals": plots.values(names["symbol"]),
        "ticktext": plots.values(names.select(formats.clipped("symbol")).to_series()),
        "tickfont": {"size": 10},
    }


def _height(rows: int) -> int:
    return 120 + 13 * rows
