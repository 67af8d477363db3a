"""Several runs on one page."""

from pathlib import Path

import polars as pl

from outsample.evidence.overfitting import BLOCKS
from outsample.evidence.verdict import LEVEL
from outsample.report import formats, plots
from outsample.report.blocks import Headline, Section, Table, Text
from outsample.report.formats import Format
from outsample.report.page import write_page
from outsample.report.sections.verdict import ANSWERS
from outsample.study.comparison import Comparison

MOST_CURVES = 7  # as many as there are colours
COLUMNS: list[tuple[str, str, Format]] = [
    ("run", "Run", str),
    ("result", "Verdict", lambda result: ANSWERS[result][0]),
    ("p_value", "p-value", formats.p_value),
    ("total_return", "Return", formats.gain),
    ("sharpe", "Sharpe", formats.decimal),
    ("max_drawdown", "Drawdown", formats.share),
    ("days", "Days", formats.count),
]


def write_comparison(comparison: Comparison, path: Path) -> None:
    guide = "All are after costs and on the common dates. Each p-value allows for every trial."
    runs = Section("Runs", guide, [runs_table(comparison)])
    write_page(path, _headline(comparison), [runs, _profit(comparison)])


def runs_table(comparison: Comparison) -> Table:
    return Table.of(comparison.table, COLUMNS)


def findings(comparison: Comparison) -> list[str]:
    """What to make of the table, in plain words."""
    lines = [
        f"The p-values allow for {comparison.trials:,} trial(s): these runs, and every other study "
        "run on their markets and dates. The same study run twice is one trial."
    ]
    if comparison.pbo is None:
        lines.append(
            "The probability of backtest overfitting needs two different studies with no leak, "
            f"and {2 * BLOCKS} common days."
        )
    else:
        lines.append(
            f"The probability of backtest overfitting is {comparison.pbo:.1%}. That is how often "
            "the best of these runs on half of the dates is no better than their median on the "
            "other half. Noise averages 50% or a little more."
        )
    if leaked := comparison.table.filter(result="leak")["run"].to_list():
        names = ", ".join(f"'{name}'" for name in leaked)
        lines.append(f"A leak was found in {names}, whose figures cannot be believed.")
    return lines


def _headline(comparison: Comparison) -> Headline:
    table = comparison.table
    honest = table.filter(pl.col("result") != "leak")
    judged = honest.filter(pl.col("result") != "inconclusive")
    if edges := judged.filter(result="edge").height:
        answer, tone = f"Edge in {edges:,} of {table.height:,}", "good"
    else:
        answer, tone = ANSWERS[
            "no_edge" if judged.height else "inconclusive" if honest.height else "leak"
        ]
    return Headline(
        name="Comparison",
        scope=f"Common dates: {comparison.start} to {comparison.end}",
        answer=answer,
        tone=tone,
        certainty=f"An edge needs a corrected p-value of {LEVEL} or less.",
        reasons=findings(comparison),
        figures=[
            ("Runs", formats.count(table.height)),
            ("Trials counted", formats.count(comparison.trials)),
            ("Overfitting", formats.share(comparison.pbo)),
            ("Lowest p-value", formats.p_value(judged["p_value"].min())),
            ("Best return", formats.gain(honest["total_return"].max())),
            ("Best Sharpe", formats.decimal(honest["sharpe"].max())),
        ],
    )


def _profit(comparison: Comparison) -> Section:
    leaked = pl.col("result") == "leak"
    ranked = comparison.table.sort(leaked, "total_return", descending=[False, True])
    all_leaked = ranked["result"][0] == "leak"
    labels = ranked.select(
        pl.when(leaked).then(pl.lit("Leak: ")).otherwise(pl.lit("")) + formats.clipped("run")
    )
    curves = []
    for place, (row, label) in enumerate(
        zip(ranked.to_dicts(), plots.values(labels.to_series()), strict=True)
    ):
        own = comparison.curves.filter(run=row["run"]).cast({"day": pl.Datetime})
        curve = plots.line(own, "day", "profit", None, name=label)
        if row["result"] == "leak":  # Its impossible profit would flatten the others.
            curve["visible"] = all_leaked or "legendonly"
            curve["line"] |= {"dash": "dot", "color": plots.RED}
        elif place >= MOST_CURVES:
            curve |= {"showlegend": False, "zorder": -1}
            curve["line"] |= {"color": plots.PALE}
        curves.append(curve)
    chart = plots.chart(curves, 400, xaxis=plots.DATES, yaxis=plots.PERCENT, showlegend=True)
    leaks = ranked.filter(leaked).height
    remarks = {
        f"The {MOST_CURVES} most profitable are in colour.": ranked.height - leaks > MOST_CURVES,
        "Click a leaked run's name to draw it.": leaks and not all_leaked,
    }
    guide = "Each run's return after costs since the first common date."
    return Section("Profit", guide, [chart, Text([text for text in remarks if remarks[text]])])
