"""Several runs on one page."""

from itertools import cycle
from pathlib import Path

import polars as pl

from outsample.core.wording import counted
from outsample.evidence.overfitting import BLOCKS
from outsample.evidence.verdict import LEVEL
from outsample.report import formats, plots
from outsample.report.blocks import Chart, Column, Headline, Section, Spec, Table, Text
from outsample.report.page import write_page
from outsample.report.sections.tuning import by_generation
from outsample.report.sections.verdict import ANSWERS
from outsample.study.comparison import Comparison

MOST_CURVES = 7  # as many as there are colours
BENCHMARK = "Open to close"
PROFIT_GUIDE = "Each run's return after costs since the first common date."
LEAKED = pl.col("result") == "leak"
COLUMNS: list[Column] = [
    ("run", "Run", str),
    ("result", "Verdict", lambda result: ANSWERS[result][0] if result else "Benchmark"),
    ("p_value", "p-value", formats.p_value),
    ("total_return", "Return", formats.gain),
    ("sharpe", "Sharpe", formats.decimal),
    ("max_drawdown", "Drawdown", formats.share),
    ("days", "Days", formats.count),
]


def write_comparison(comparison: Comparison, path: Path) -> None:
    ranked = comparison.table.sort(LEAKED, "total_return", descending=[False, True])
    colours = dict(zip(ranked["run"], cycle(plots.THEME["colorway"])))
    sections = [runs(comparison), _profit(comparison, ranked)]
    if comparison.generations is not None:
        sections.append(_searches(comparison.generations, colours))
    write_page(path, headline(comparison), sections)


def runs(comparison: Comparison) -> Section:
    guide = "From daily returns after costs, on the common dates. P-values allow for every trial."
    return Section("Runs", guide, [runs_table(comparison), Text(notes(comparison))])


def runs_table(comparison: Comparison) -> Table:
    table, columns = comparison.table, COLUMNS
    if benchmark := comparison.benchmark:
        row = pl.DataFrame([{"run": BENCHMARK} | benchmark.figures])
        table = pl.concat([table, row], how="diagonal_relaxed")
    if comparison.errors:
        columns = [*columns, ("rmse", "RMSE", formats.price)]
    return Table.of(table, columns)


def notes(comparison: Comparison) -> list[str]:
    """What the table's errors and benchmark are."""
    lines = []
    if errors := comparison.errors:
        naive = "The last close" if errors.of_price else "A forecast of no change"
        beaten = min(errors.by_run.values()) < errors.baseline
        lines.append(
            f"RMSE is over the {errors.rows:,} test forecasts that the runs share. {naive} has "
            f"{formats.price(errors.baseline)}{'' if beaten else ', and no run does better'}."
        )
    if benchmark := comparison.benchmark:
        lines.append(
            f"{BENCHMARK} holds the market of '{benchmark.run}' through each session and never "
            "overnight, free of costs."
        )
    return lines


def findings(comparison: Comparison) -> list[str]:
    """What to make of the table, in plain words."""
    lines = [
        f"The p-values allow for {counted(comparison.trials, 'trial')}: these runs, and "
        "every other study run on their markets and dates. The same study run twice is one trial.",
        "Sharpe ratios and drawdowns here are of daily returns. A run's own are of each bar's, "
        "and can differ.",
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


def headline(comparison: Comparison) -> Headline:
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


def _profit(comparison: Comparison, ranked: pl.DataFrame) -> Section:
    all_leaked = ranked["result"][0] == "leak"
    labels = ranked.select(
        pl.when(LEAKED).then(pl.lit("Leak: ")).otherwise(pl.lit("")) + formats.clipped("run")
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
    if benchmark := comparison.benchmark:
        held = benchmark.curve.cast({"day": pl.Datetime})
        curves.append(plots.line(held, "day", "profit", plots.INK, 1, "dash", name=BENCHMARK))
    chart = plots.chart(curves, 400, xaxis=plots.DATES, yaxis=plots.PERCENT, showlegend=True)
    leaks = ranked.filter(LEAKED).height
    remarks = {
        f"The {MOST_CURVES} most profitable are in colour.": ranked.height - leaks > MOST_CURVES,
        "Click a leaked run's name to draw it.": leaks and not all_leaked,
    }
    said = [text for text, applies in remarks.items() if applies]
    return Section("Profit", PROFIT_GUIDE, [chart, Text(said)])


def _searches(generations: pl.DataFrame, colours: dict[str, str]) -> Section:
    """Scores by different objectives share no axis."""
    several, views = generations["objective"].n_unique() > 1, {}
    ordered = generations.sort(pl.col("fold") == 0, "fold", maintain_order=True)
    for (fold, objective), own in ordered.group_by("fold", "objective", maintain_order=True):
        name = formats.search(fold)
        views[f"{name}: {objective}" if several else name] = _fitness(own, colours)
    guide = (
        "The best and the mean inner score of each generation. They come from training rows, so "
        "a better search need not trade better."
    )
    return Section("Genetic search", guide, [Chart(views, 340)])


def _fitness(generations: pl.DataFrame, colours: dict[str, str]) -> Spec:
    traces = []
    for own in generations.with_columns(name=formats.clipped("run")).partition_by("run"):
        name, colour = plots.values(own["name"])[0], colours[own["run"][0]]
        for column, dash in (("best", "solid"), ("mean", "dot")):
            style: Spec = {"name": f"{name}: {column}", "mode": "lines+markers", "dash": dash}
            traces.append(plots.line(own, "generation", column, colour, **style))
    return by_generation(traces, generations["generation"], generations["objective"][0])
