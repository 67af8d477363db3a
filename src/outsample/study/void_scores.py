"""Saying so when the score that should have chosen a checkpoint never could."""

from typing import get_args

import polars as pl

from outsample.core.scores import TradingScore
from outsample.core.wording import counted


def void_score_notes(training: pl.DataFrame | None) -> list[str]:
    """From the table `training`. Any score beats a void one, so the kept check tells."""
    if training is None or "kept" not in training.columns:
        return []
    kept = training.filter("kept")
    void = kept.filter(pl.col("monitor") != "loss", pl.col("score").is_null())
    return [
        f"In {own.height:,} of {counted(kept.height, 'fit')}, {_cause(str(monitor))}"
        for (monitor,), own in void.group_by("monitor", maintain_order=True)
    ]


def _cause(monitor: str) -> str:
    fallback = "so the one with the lowest validation loss was kept"
    if monitor not in get_args(TradingScore):
        return f"no checkpoint's {monitor} was defined, {fallback}."
    return (
        f"no checkpoint traded enough for its {monitor} to count, {fallback}. "
        "Lower model.min_trades, raise split.validation, or loosen the rule."
    )
