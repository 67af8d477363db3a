"""How the models trained, and how much the seed mattered."""

import polars as pl

from outsample.core.wording import counted
from outsample.report import fits, formats, plots
from outsample.report.blocks import Block, Chart, Section, Spec, Table, Text
from outsample.report.formats import Format
from outsample.study.run import Run
from outsample.study.void_scores import void_score_notes

MOST_FOLDS, MOST_SYMBOLS = 7, 30


def rounds(run: Run) -> Section | None:
    """Validation loss by boosting round: a line for each fold, in a view for each symbol."""
    if (table := run.table("loss")) is None or table.is_empty():
        return None
    # Folds differ in level by far more than any of them learns.
    loss, folds = pl.col("loss"), table["fold"].unique().sort()
    table = table.filter(pl.col("fold") >= folds.tail(MOST_FOLDS)[0]).with_columns(
        change=((loss - loss.first()) / loss.first().abs()).over(fits.keys(table))
    )
    symbol = pl.col("symbol") if "symbol" in table.columns else pl.lit(None, pl.String)
    each = table.with_columns(view=symbol.fill_null("All symbols")).partition_by("view")
    views = {own["view"][0]: _changes(own) for own in each[:MOST_SYMBOLS]}
    remarks = [
        *formats.shown("last", MOST_FOLDS, len(folds), "folds"),
        *formats.shown("first", MOST_SYMBOLS, len(each), "symbols"),
    ]
    guide = "Loss on rows held back from training falls while the model learns something real."
    return Section("Training", guide, [Chart(views), Text(remarks)], wide=False)


def losses(run: Run) -> Section | None:
    """Training and validation loss of each network."""
    if (checks := run.table("training")) is None or "epoch" not in checks.columns:
        return None
    checks = checks.drop_nulls("epoch")  # Tuning may give other folds to LightGBM.
    lines = {"train_loss": ("Training", plots.GREY), "validation_loss": ("Validation", plots.BLUE)}
    each, remarks = fits.latest(checks)
    views = {name: _curves(own, lines, "Loss") for name, own in each.items()}
    loss = pl.col("validation_loss")
    if unlearned := checks.filter("kept", loss >= loss.first().over(fits.keys(checks))).height:
        total = counted(int(checks["kept"].sum()), "fit")
        remarks.append(
            f"In {unlearned:,} of {total}, the kept checkpoint's validation loss is no lower than "
            "the untrained network's."
        )
    guide = "Once only the training loss falls, the network is learning noise."
    return Section("Losses", guide, [Chart(views), Text(remarks)], wide=False)


def scores(run: Run) -> Section | None:
    """The score that chose the checkpoint, where that was not the loss."""
    if (checks := run.table("training")) is None:
        return None
    blocks: list[Block] = (
        [Text(notes, stressed=True)] if (notes := void_score_notes(checks)) else []
    )
    if (scored := checks.filter(pl.col("score").is_finite().any().over(fits.keys(checks)))).height:
        each, remarks = fits.latest(scored)
        views = {
            name: _curves(own, {"score": ("Validation", plots.GREEN)}, _monitor(own))
            for name, own in each.items()
        }
        if scored.filter(pl.col("check") > 0)["score"].has_nulls():
            remarks.append("Checks whose score was void are not drawn.")
        blocks += [Chart(views), Text(remarks)]
    guide = "The checkpoint was chosen on validation rows, so its score here flatters it."
    return Section("Checkpoint score", guide, blocks, wide=False) if blocks else None


def seeds(run: Run) -> Section | None:
    """The spread between the networks whose forecasts were averaged."""
    if (each := run.table("seeds")) is None:
        return None
    keys = [key for key in fits.keys(each) if key != "seed"]
    loss, found = pl.col("validation_loss"), pl.col("test_correlation").cast(float).fill_nan(None)
    spread = each.group_by(keys, maintain_order=True).agg(
        seeds=pl.len(),
        loss=pl.concat_list(loss.min(), loss.max()).first(),
        correlation=pl.concat_list(found.min(), found.max()).first(),
    )
    table = Table.of(
        spread.with_columns(fit=fits.name(keys)),
        [
            ("fit", "Fit", str),
            ("seeds", "Seeds", formats.count),
            ("correlation", "Test correlation", _range(formats.correlation)),
            ("loss", "Validation loss", _range(formats.precise)),
        ],
    )
    guide = (
        "The forecast is the mean of several seeds. A difference between models that is smaller "
        "than their range may be luck."
    )
    return Section("Seeds", guide, [table], wide=False)


def _changes(table: pl.DataFrame) -> Spec:
    return plots.figure(
        [
            plots.line(own, "round", "change", None, name=f"Fold {own['fold'][0]}")
            for own in table.partition_by("fold")
        ],
        xaxis=plots.titled("Round") | plots.whole(table["round"].n_unique()),
        yaxis=plots.titled("Change in validation loss") | {"tickformat": ".3~p"},
    )


def _monitor(checks: pl.DataFrame) -> str:
    name = plots.values(checks["monitor"].head(1))[0].replace("_", " ")
    return f"Validation {name}"


def _curves(checks: pl.DataFrame, lines: dict[str, tuple[str, str]], title: str) -> Spec:
    """The kept checkpoint is marked on the last of `lines`."""
    checks = checks.with_columns(pl.col(*lines).cast(float))
    clock = "round" if "round" in checks.columns and checks["round"].count() else "epoch"
    style: Spec = {"mode": "lines+markers", "marker": {"size": 4}} if checks.height <= 60 else {}
    traces = [
        plots.line(checks, clock, column, colour, name=name, **style)
        for column, (name, colour) in lines.items()
    ]
    mark = {"color": plots.AMBER, "size": 12, "line": {"color": "white", "width": 1}}
    kept = plots.trace(
        "scatter", checks.filter("kept"), clock, [*lines][-1], mode="markers", marker=mark
    )
    return plots.figure(
        [*traces, kept | {"name": "Kept"}],
        xaxis=plots.titled(clock.capitalize()),
        yaxis=plots.titled(title) | plots.PLAIN,
        showlegend=True,
    )


def _range(show: Format) -> Format:
    return lambda ends: formats.MISSING if ends[0] is None else " to ".join(map(show, ends))
