"""Every figure of the backtest."""

from outsample.report import formats
from outsample.report.blocks import Column, Facts, Section
from outsample.study.run import Run

STATISTICS: dict[str, list[Column]] = {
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
        ("max_trade_days", "Longest trade", formats.holding),
        ("mean_trade_days", "Mean length", formats.holding),
        ("turnover", "Annual turnover", formats.multiple),
        ("cost_bps", "Cost a side", formats.basis_points),
        ("break_even_bps", "Break-even cost", formats.basis_points),
        ("costs_paid", "Costs paid", formats.count),
        ("ambiguous_bars", "Stop and target in one bar", formats.count),
        ("missed_closes", "Held past a missing close", formats.count),
        ("ruined", "Ruined", lambda ruined: "Yes" if ruined else "No"),
    ],
}


def statistics(run: Run) -> Section:
    """Those figures that the run has, in groups."""
    backtest = run.summary["backtest"]
    groups = {
        title: [(name, show(backtest[key])) for key, name, show in rows if key in backtest]
        for title, rows in STATISTICS.items()
    }
    guide = "All are out of sample and after costs, and a dash marks one that is undefined."
    if run.summary["verdict"]["result"] == "leak":
        guide = "This study sees the future, so these are not out of sample and cannot be believed."
    return Section("Statistics", guide, [Facts(groups)])
