"""What tuning tried, and what each fold chose."""

from html import escape

import polars as pl

from outsample.core.wording import counted
from outsample.report import formats, plots
from outsample.report.blocks import Block, Chart, Section, Spec, Table, Text
from outsample.study.run import Run

FIXED = ("fold", "trial", "state", "score", "folds", "reason", "objective")
GENERATIONS = ("generation", "generation_best", "generation_mean")
STATES = {"pruned": plots.PALE, "complete": plots.BLUE, "chosen": plots.AMBER}
MOST_FOLDS = 12
MOST_REASONS = 5


def tuning(run: Run) -> Section | None:
    """Each search's choice and trials."""
    if (trials := run.table("tuning")) is None:
        return None
    paths = [name for name in trials.columns if name not in FIXED + GENERATIONS]
    objective, fold, state = trials["objective"][0], pl.col("fold"), pl.col("state")
    trials = trials.with_columns(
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
            ("fold", "Search", formats.search),
            *((path, path, str) for path in paths),
            ("score", f"Inner {objective}", "{:.4g}".format),
            ("tried", "Trials", formats.count),
            ("stopped", "Pruned", formats.count),
        ],
    )
    searches = {
        formats.search(own["fold"][0]): own for own in trials.partition_by("fold")[-MOST_FOLDS:]
    }
    blocks: list[Block] = [choices]
    for draw in (_dots, _generations) if "generation" in trials.columns else (_dots,):
        blocks.append(Chart({name: draw(own, objective) for name, own in searches.items()}))
    if (failed := trials.filter(state="failed")).height:
        reasons = failed["reason"].value_counts(sort=True).head(MOST_REASONS).rows()
        blocks.append(Text([f"{counted(n, 'trial')} failed: {why}" for why, n in reasons]))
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
    axis = plots.titled("Trial") | plots.whole(trials.height)
    return plots.figure(traces, xaxis=axis, yaxis=_inner(objective))


def by_generation(traces: list[Spec], generations: pl.Series, objective: str) -> Spec:
    """A figure of inner scores over `generations`."""
    axis = plots.titled("Generation") | plots.whole(generations.n_unique())
    return plots.figure(traces, xaxis=axis, yaxis=_inner(objective))


def _generations(trials: pl.DataFrame, objective: str) -> Spec:
    each = trials.unique("generation", maintain_order=True)
    traces = [
        plots.line(each, "generation", column, colour, name=name, mode="lines+markers")
        for column, name, colour in [
            ("generation_best", "Best of the generation", plots.AMBER),
            ("generation_mean", "Mean, repeats included", plots.BLUE),
        ]
    ]
    return by_generation(traces, each["generation"], objective)


def _inner(objective: str) -> Spec:
    return plots.titled(f"Inner {escape(objective, quote=False)}") | plots.PLAIN
