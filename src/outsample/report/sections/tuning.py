"""What tuning tried, and what each fold chose."""

from math import ceil

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Block, Chart, Section, Spec, Table, Text
from outsample.study.run import Run

FIXED = ("fold", "trial", "state", "score", "folds", "reason", "objective")
GENERATIONS = ("generation", "generation_best", "generation_mean")
STATES = {"pruned": plots.PALE, "complete": plots.BLUE, "chosen": plots.AMBER}
MOST_FOLDS = 12
MOST_REASONS = 5
MOST_TICKS = 12


def tuning(run: Run) -> Section | None:
    """Each search's choice and trials. The last search is the final fit's, stored as fold 0."""
    if (trials := run.table("tuning")) is None:
        return None
    paths = [name for name in trials.columns if name not in FIXED + GENERATIONS]
    objective, fold, state = trials["objective"][0], pl.col("fold"), pl.col("state")
    trials = trials.with_columns(
        search=pl.when(fold == 0).then(pl.lit("Final")).otherwise(pl.format("Fold {}", fold)),
        tried=(state != "repeated").sum().over(fold),
        stopped=(state == "pruned").sum().over(fold),
        settings=pl.concat_str(
            [pl.lit(f"{path}: ") + pl.nth(trials.columns.index(path)) for path in paths],
            separator=", ",
        ),
    )
    choices = Table.of(
        trials.filter(state="chosen"),
        [
            ("search", "Search", str),
            *((path, path, str) for path in paths),
            ("score", f"Inner {objective}", "{:.4g}".format),
            ("tried", "Trials", formats.count),
            ("stopped", "Pruned", formats.count),
        ],
    )
    searches = trials.partition_by("search", maintain_order=True)[-MOST_FOLDS:]
    blocks: list[Block] = [choices, Chart({s["search"][0]: _dots(s, objective) for s in searches})]
    if "generation" in trials.columns:
        blocks.append(Chart({s["search"][0]: _generations(s, objective) for s in searches}))
    if (failed := trials.filter(state="failed")).height:
        reasons = failed["reason"].value_counts(sort=True).head(MOST_REASONS).rows()
        blocks.append(Text([f"{count:,} trial(s) failed: {reason}" for reason, count in reasons]))
    guide = (
        "Each fold chose on its training rows alone. The best of many inner scores flatters, and "
        "choices that jump from fold to fold are mostly noise. Pruned trials had fewer folds."
    )
    return Section("Tuning", guide, blocks)


def _dots(trials: pl.DataFrame, objective: str) -> Spec:
    traces = [
        plots.trace(
            "scatter",
            own,
            "trial",
            "score",
            mode="markers",
            name=state.capitalize(),
            marker={"color": colour, "size": 12 if state == "chosen" else 7},
            text=plots.values(own["settings"]),
        )
        for state, colour in STATES.items()
        if (own := trials.filter(state=state)).height
    ]
    return plots.figure(
        traces, xaxis=plots.titled("Trial"), yaxis=plots.titled(f"Inner {objective}") | plots.PLAIN
    )


def _generations(trials: pl.DataFrame, objective: str) -> Spec:
    generations = trials.unique("generation", maintain_order=True)
    traces = [
        plots.trace(
            "scatter",
            generations,
            "generation",
            column,
            mode="lines+markers",
            name=name,
            line={"color": colour, "width": 1.6},
        )
        for column, name, colour in [
            ("generation_best", "Best of the generation", plots.AMBER),
            ("generation_mean", "Mean, repeats included", plots.BLUE),
        ]
    ]
    whole = {"tick0": 0, "dtick": ceil(generations.height / MOST_TICKS)}
    return plots.figure(
        traces,
        xaxis=plots.titled("Generation") | whole,
        yaxis=plots.titled(f"Inner {objective}") | plots.PLAIN,
    )
