"""What was run, and on what: enough to check it or run it again."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Code, Facts, Section, Text
from outsample.study.run import Run

MOST_NOTES = 50
MOST_FOLDS = 48
PARTS = {"train": plots.PALE, "validation": plots.AMBER, "test": plots.BLUE}


def timeline(run: Run) -> Section | None:
    """When each fold trained and was tested."""
    if (spans := run.table("timeline")) is None or not (spans["part"] == "train").any():
        return None
    folds = spans["fold"].unique().sort()
    step = -(-len(folds) // MOST_FOLDS)
    drawn = folds.gather_every(step)
    spans = spans.filter(pl.col("fold").is_in(drawn.implode()))
    # A bar on a date axis has its length in milliseconds.
    spans = spans.with_columns(length=(pl.col("end") - pl.col("start")).dt.total_milliseconds())
    bars = [
        plots.trace(
            "bar",
            own,
            "length",
            "fold",
            base=plots.values(own["start"]),
            orientation="h",
            name=part.capitalize(),
            marker={"color": colour},
            hovertemplate="%{base} to %{x}",
        )
        for part, colour in PARTS.items()
        if (own := spans.filter(part=part)).height
    ]
    named = plots.values(drawn.gather_every(1 + len(drawn) // 17))
    chart = plots.chart(
        bars,
        min(115 + 24 * len(drawn), 480),
        xaxis=plots.DATES | {"showgrid": True},
        yaxis=plots.ROWS | {"tickprefix": "Fold ", "tickvals": named},
        barmode="overlay",
        bargap=0.4,
    )
    guide = "Each fold's model is judged only on its test rows, which had no part in fitting it."
    remarks = [f"One in every {step} of the {len(folds):,} folds."] if step > 1 else []
    return Section("Timeline", guide, [chart, Text(remarks)])


def data(run: Run) -> Section:
    """The bars that were read, and what was odd about them."""
    read = run.summary["data"]
    facts = {
        "Size": [
            ("Symbols", formats.count(len(read["symbols"]))),
            ("Bars", formats.count(read["rows"])),
        ],
        "Span": [("From", formats.date(read["start"])), ("To", formats.date(read["end"]))],
    }
    notes = read["notes"][:MOST_NOTES] or ["Nothing needed repair."]
    rest = formats.shown("first", MOST_NOTES, len(read["notes"]), "notes in summary.json")
    guide = "The bars that were used, and what was repaired or odd in all that was read."
    return Section("Data", guide, [Facts(facts), *_by_origin(notes), Text(rest)])


def _by_origin(notes: Iterable[str]) -> list[Text]:
    """Notes on data start with their file's name, which is given once for those in a row."""
    split = [note.split(": ", 1) if ": " in note else ["", note] for note in notes]
    return [
        Text([sentence for _, sentence in own], title=origin)
        for origin, own in groupby(split, itemgetter(0))
    ]


def study(run: Run) -> Section:
    """The study file, and the circumstances of this run."""
    summary = run.summary
    facts = {
        "Run": [
            ("Made on", formats.date(summary["created"])),
            ("Data hash", summary["data"]["hash"][:12]),
        ],
        "Time taken": [
            (step.capitalize(), formats.seconds(taken))
            for step, taken in summary["timings"].items()
        ],
        "Versions": list(summary["versions"].items()),
    }
    guide = "Running this study on the same data gives the same forecasts and trades."
    return Section("Study", guide, [Facts(facts), Code("study.yaml", run.study_text)])
