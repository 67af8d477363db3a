"""Which features each fold kept, and which it changed."""

import polars as pl

from outsample.report import formats
from outsample.report.blocks import Section, Table, Text
from outsample.study.run import Run

MOST_LISTED, MOST_FOLDS_NAMED = 100, 12


def selected(run: Run) -> Section | None:
    """The features that each fold kept."""
    if (chosen := run.table("selected")) is None:
        return None
    folds = chosen["fold"].n_unique()
    features = (
        chosen.group_by("feature")
        .agg(pl.col("fold").sort(), times=pl.len())
        .sort("times", "feature", descending=[True, False])
    )
    rows = [
        [feature, f"{times:,} of {folds:,}", "All" if times == folds else _listed(numbers)]
        for feature, numbers, times in features.head(MOST_LISTED).rows()
    ]
    table = Table(["Feature", "Kept by", "Folds"], rows)
    remarks = formats.shown("first", len(rows), features.height, "features")
    guide = "Each fold chose on its own training rows, and a real signal is kept by most."
    return Section("Selected features", guide, [table, Text(remarks)], wide=False)


def differenced(run: Run) -> Section | None:
    """The features that each fold took the changes of."""
    if (tested := run.table("differenced")) is None:
        return None
    folds, changed = tested["fold"].n_unique(), tested.filter("differenced")
    features = changed.group_by("feature", maintain_order=True).agg(pl.col("fold").n_unique())
    names = [
        name if times == folds else f"{name} ({times:,} of {folds:,} folds)"
        for name, times in features.head(MOST_LISTED).rows()
    ]
    line = f"Differenced {features.height:,} of {tested['feature'].n_unique():,} features"
    guide = "Where an ADF test on a fold's training rows left a unit root, the model saw changes."
    line += f": {', '.join(names)}." if names else "."
    text = Text([line, *formats.shown("first", len(names), features.height, "features")])
    return Section("Differenced features", guide, [text])


def _listed(folds: list[int]) -> str:
    return ", ".join(map(str, folds[:MOST_FOLDS_NAMED])) + ", …" * (len(folds) > MOST_FOLDS_NAMED)
