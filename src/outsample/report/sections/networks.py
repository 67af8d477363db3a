"""How a network trained, what it attended to, and how much its seed mattered."""

import polars as pl

from outsample.report import formats, plots
from outsample.report.blocks import Block, Chart, Section, Spec, Table, Text
from outsample.report.formats import Format
from outsample.study.run import Run
from outsample.study.void_scores import void_score_notes

MOST_FITS = 30


def losses(run: Run) -> Section | None:
    """Training and validation loss of each fit."""
    if (checks := run.table("training")) is None or "epoch" not in checks.columns:
        return None
    checks = checks.drop_nulls("epoch")  # Tuning may give other folds to LightGBM.
    lines = {"train_loss": ("Training", plots.GREY), "validation_loss": ("Validation", plots.BLUE)}
    fits, remarks = _fits(checks)
    views = {name: _curves(own, lines, "Loss") for name, own in fits.items()}
    loss = pl.col("validation_loss")
    if unlearned := checks.filter("kept", loss >= loss.first().over(_keys(checks))).height:
        remarks.append(
            f"In {unlearned:,} of {checks['kept'].sum():,} fit(s), the kept checkpoint's "
            "validation loss is no lower than the untrained network's."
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
    if (scored := checks.filter(pl.col("score").is_finite().any().over(_keys(checks)))).height:
        fits, remarks = _fits(scored)
        views = {
            name: _curves(own, {"score": ("Validation", plots.GREEN)}, _monitor(own))
            for name, own in fits.items()
        }
        if scored.filter(pl.col("check") > 0)["score"].has_nulls():
            remarks.append("Checks whose score was void are not drawn.")
        blocks += [Chart(views), Text(remarks)]
    guide = "The checkpoint was chosen on validation rows, so its score here flatters it."
    return Section("Checkpoint score", guide, blocks, wide=False) if blocks else None


def attention(run: Run) -> Section | None:
    """The weight of each step of the window, over all folds and in each."""
    if (weights := run.table("attention")) is None:
        return None
    fits, remarks = _fits(weights)
    views = {name: _weights(own) for name, own in fits.items()}
    if len(fits) > 1:
        # Tuned windows differ, and a step outside one has no weight in it.
        count = weights.n_unique(_keys(weights))
        mean = weights.group_by("lag").agg(pl.col("weight").sum() / count).sort("lag")
        views = {"Mean of all folds": _weights(mean)} | views
    guide = "Each step's mean weight in the window, which shows use and does not prove worth."
    return Section("Attention", guide, [Chart(views, 260), Text(remarks)], wide=False)


def seeds(run: Run) -> Section | None:
    """The spread between the networks whose forecasts were averaged."""
    if (each := run.table("seeds")) is None:
        return None
    keys = [key for key in _keys(each) if key != "seed"]
    loss, found = pl.col("validation_loss"), pl.col("test_correlation").cast(float).fill_nan(None)
    spread = each.group_by(keys, maintain_order=True).agg(
        seeds=pl.len(),
        loss=pl.concat_list(loss.min(), loss.max()).first(),
        correlation=pl.concat_list(found.min(), found.max()).first(),
    )
    table = Table.of(
        spread.with_columns(fit=_name(keys)),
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


def _keys(table: pl.DataFrame) -> list[str]:
    return [key for key in ("fold", "symbol", "seed") if key in table.columns]


def _name(keys: list[str]) -> pl.Expr:
    words = {"fold": "Fold {}", "symbol": "{}", "seed": "seed {}"}
    return pl.concat_str(
        [pl.format(words[key], key) for key in keys], separator=", ", ignore_nulls=True
    )


def _fits(table: pl.DataFrame) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """Each fit's rows by name, from the latest fold, and a remark if some are left out."""
    keys = [key for key in _keys(table) if key != "seed" or table[key].n_unique() > 1]
    latest = table.sort("fold", descending=True, maintain_order=True)
    fits = latest.with_columns(fit=_name(keys)).partition_by("fit")
    remarks = [f"The last {MOST_FITS} of {len(fits):,} fits."] if len(fits) > MOST_FITS else []
    return {own["fit"][0]: own for own in fits[:MOST_FITS]}, remarks


def _monitor(checks: pl.DataFrame) -> str:
    name = plots.values(checks["monitor"].head(1))[0].replace("_", " ")
    return f"Validation {name}"


def _curves(checks: pl.DataFrame, lines: dict[str, tuple[str, str]], title: str) -> Spec:
    """The kept checkpoint is marked on the last of `lines`."""
    checks = checks.with_columns(pl.col(*lines).cast(float))
    clock = "round" if "round" in checks.columns and checks["round"].count() else "epoch"
    style = {"mode": "lines+markers", "marker": {"size": 4}} if checks.height <= 60 else {}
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


def _weights(weights: pl.DataFrame) -> Spec:
    hover = "%{x} bars back: %{y}<extra></extra>"
    bars = plots.trace(
        "bar", weights, "lag", "weight", marker={"color": plots.BLUE}, hovertemplate=hover
    )
    back = plots.titled("Bars before the latest") | {"autorange": "reversed"}
    return plots.figure([bars], xaxis=back | plots.whole(weights.height), yaxis=plots.PERCENT)


def _range(show: Format) -> Format:
    return lambda ends: formats.MISSING if ends[0] is None else " to ".join(map(show, ends))
