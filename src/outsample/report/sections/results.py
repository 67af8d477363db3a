"""What trading the forecasts earned and risked."""

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Facts, Section, Table, Text
from outsample.report.formats import Format
from outsample.study.run import Run

STATISTICS: dict[str, list[tuple[str, str, Format]]] = {
    "Return": [
        ("total_return", "Net return", formats.gain),
        ("buy_and_hold_return", "Buy and hold", formats.gain),
        ("open_to_close_return", "Open to close", formats.gain),
        ("annual_return", "Annual return", formats.gain),
        ("final_equity", "Final equity", formats.count),
        ("peak_equity", "Peak equity", formats.count),
        ("duration_days", "Calendar span", formats.days),
        ("exposure", "Time in the market", formats.share),
        ("periods_per_year", "Periods a year", formats.count),
    ],
    "Risk": [
        ("annual_volatility", "Annual volatility", formats.share),
        ("sharpe", "Sharpe ratio", formats.decimal),
        ("sortino", "Sortino ratio", formats.decimal),
        ("return_on_risk", "Return on risk", formats.decimal),
        ("calmar", "Calmar ratio", formats.decimal),
        ("max_drawdown", "Worst drawdown", formats.share),
        ("mean_drawdown", "Mean drawdown", formats.share),
        ("max_drawdown_days", "Longest drawdown", formats.days),
        ("mean_drawdown_days", "Mean length", formats.days),
        ("open_to_close_sharpe", "Open to close: Sharpe", formats.decimal),
        ("open_to_close_max_drawdown", "Open to close: drawdown", formats.share),
    ],
    "Trades": [
        ("trades", "Trades", formats.count),
        ("win_rate", "Win rate", formats.share),
        ("best_trade", "Best trade", formats.small_gain),
        ("worst_trade", "Worst trade", formats.small_gain),
        ("mean_trade", "Geometric mean", formats.small_gain),
        ("expectancy", "Expectancy", formats.small_gain),
        ("profit_factor", "Profit factor", formats.decimal),
        ("sqn", "System quality (SQN)", formats.decimal),
    ],
    "Execution": [
        ("max_trade_days", "Longest trade", formats.days),
        ("mean_trade_days", "Mean length", formats.days),
        ("turnover", "Annual turnover", formats.multiple),
        ("cost_bps", "Cost a side", formats.basis_points),
        ("break_even_bps", "Break-even cost", formats.basis_points),
        ("costs_paid", "Costs paid", formats.count),
        ("ambiguous_bars", "Stop and target in one bar", formats.count),
        ("missed_closes", "Held past a missing close", formats.count),
        ("ruined", "Ruined", lambda ruined: "Yes" if ruined else "No"),
    ],
}
CURVES = [
    ("buy_and_hold", "Buy and hold", plots.GREY),
    ("open_to_close", "Open to close", plots.AMBER),
    ("equity", "Strategy", plots.BLUE),
]
PERIODS_GUIDE = "A real edge shows in most test periods, while luck tends to come from one."
FOLD_COLUMNS: list[tuple[str, str, Format]] = [
    ("fold", "Fold", formats.count),
    ("total_return", "Return", formats.gain),
    ("sharpe", "Sharpe", formats.decimal),
    ("trades", "Trades", formats.count),
    ("score", "Correlation", formats.correlation),
    ("test_start", "From", formats.date),
    ("test_end", "To", formats.date),
    ("train_rows", "Training rows", formats.count),
    ("test_rows", "Test rows", formats.count),
]


PATH_COLUMNS: list[tuple[str, str, Format]] = [
    ("path", "Path", formats.count),
    *FOLD_COLUMNS[1:3],
    ("max_drawdown", "Worst drawdown", formats.share),
    ("trades", "Trades", formats.count),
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
        xaxis=plots.DATES,
        yaxis={"hoverformat": ",.0f", **scale},
        hovermode="x unified",
        legend={"traceorder": "reversed"},
    )
    guide = "The strategy's account after costs, beside simply holding the market."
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
    chart = plots.chart([fall], 200, xaxis=plots.DATES, yaxis=plots.PERCENT, hovermode="x")
    guide = "How far the account stood below its highest value so far."
    return Section("Drawdown", guide, [chart])


def statistics(run: Run) -> Section:
    """Every figure of the backtest."""
    backtest = run.summary["backtest"]
    groups = {
        title: [(name, show(backtest[key])) for key, name, show in rows if key in backtest]
        for title, rows in STATISTICS.items()
    }
    guide = "All are out of sample and after costs, and a dash marks one that is undefined."
    if run.summary["verdict"]["result"] == "leak":
        guide = "This study sees the future, so these are not out of sample and cannot be believed."
    return Section("Statistics", guide, [Facts(groups)])


def folds(run: Run) -> Section | None:
    """Each test period on its own."""
    if (results := run.table("folds")) is None or results.height < 2:
        return None
    return Section("Results by fold", PERIODS_GUIDE, [Table.of(results, FOLD_COLUMNS)])


def paths(run: Run) -> Section | None:
    """Each way of putting a combinatorial split's folds together into one history."""
    if (results := run.table("paths")) is None:
        return None
    gained = (results["total_return"] > 0).sum()
    remarks = [
        f"{gained:,} of {results.height:,} paths made money. They trade the same prices, so "
        "they are not independent tests.",
        "The verdict and the rest of this report's trades and scores show path 1.",
    ]
    guide = "Each path tests every period once, with other models: a real edge shows on most."
    return Section("Paths", guide, [Table.of(results, PATH_COLUMNS), Text(remarks)])


def blocks(run: Run) -> Section | None:
    """Equal blocks of time, for a supplied forecast, which has no folds."""
    if (results := run.table("blocks")) is None or results.height < 2:
        return None
    columns = [
        ("fold", "Block", formats.count),
        *(c for c in FOLD_COLUMNS[1:] if c[0] != "train_rows"),
    ]
    return Section("Results by block of time", PERIODS_GUIDE, [Table.of(results, columns)])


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
