"""What trading the forecasts earned and risked."""

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Section
from outsample.study.run import Run

EQUITY_GUIDE = "The strategy's account after costs, beside simply holding the market."
CURVES = [
    ("buy_and_hold", "Buy and hold", plots.GREY),
    ("open_to_close", "Open to close", plots.AMBER),
    ("equity", "Strategy", plots.BLUE),
]


def equity(run: Run) -> Section | None:
    """Equity after costs beside buy-and-hold."""
    if (curves := run.table("curves")) is None:
        return None
    lines = [line for line in CURVES if line[0] in curves.columns]
    drawn = pl.col(column for column, _, _ in lines)
    # On a plain scale, a twentyfold rise would flatten the years before it.
    logarithmic = curves.select(
        (pl.min_horizontal(drawn.min()) > 0)
        & (pl.max_horizontal(drawn.max()) > 20 * pl.min_horizontal(drawn.min()))
    ).item()
    scale = plots.LOGARITHMIC if logarithmic else {}
    chart = plots.chart(
        [plots.line(curves, "time", column, colour, name=name) for column, name, colour in lines],
        xaxis=plots.open_hours(curves["time"]),
        yaxis={"hoverformat": ",.0f", **scale},
        hovermode="x unified",
        legend={"traceorder": "reversed"},
    )
    guide = EQUITY_GUIDE
    if "open_to_close" in curves.columns:
        guide += " Open to close holds it only while it is open."
    return Section("Equity", guide, [chart])


def drawdown(run: Run) -> Section | None:
    """The fall from each peak."""
    if (curves := run.table("curves")) is None or run.trades.is_empty():
        return None
    fall = plots.line(
        curves, "time", "drawdown", plots.RED, fill="tozeroy", fillcolor="rgba(194,72,63,0.1)"
    )
    chart = plots.chart(
        [fall], 200, xaxis=plots.open_hours(curves["time"]), yaxis=plots.PERCENT, hovermode="x"
    )
    guide = "How far the account stood below its highest value so far."
    return Section("Drawdown", guide, [chart])


def costs(run: Run) -> Section | None:
    """The return as trading gets dearer."""
    if (returns := run.table("costs")) is None or run.trades.is_empty():
        return None
    backtest = run.summary["backtest"]
    curve = plots.line(returns, "cost_bps", "total_return", plots.BLUE, name="Return")
    charged = {
        "x": [backtest["cost_bps"]],
        "y": [backtest["total_return"]],
        "name": f"This study, at {formats.basis_points(backtest['cost_bps'])}",
        "mode": "markers",
        "marker": {"color": plots.AMBER, "size": 11},
    }
    chart = plots.chart(
        [curve, charged],
        260,
        xaxis=plots.titled("Cost a side, in basis points"),
        yaxis=plots.PERCENT | {"rangemode": "tozero"},
    )
    guide = "The same positions at other costs: there is profit only where the line is above zero."
    return Section("Costs", guide, [chart])
