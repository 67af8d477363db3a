"""What `predict` prints or writes."""

import json
import logging
from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from outsample.cli.terminal import aligned, printable
from outsample.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from outsample.study.predicting import Prediction

log = logging.getLogger("outsample")


class Form(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


class Rows(StrEnum):
    latest = "latest"
    steps = "steps"
    history = "history"


def form_of(out: Path | None) -> Form:
    forms = {".csv": Form.csv, ".json": Form.json, ".txt": Form.table}
    if out is not None and out.suffix.lower() not in forms:
        raise InputError(f"{out}: unknown format. End the name in .csv or .json, or give --format.")
    return Form.table if out is None else forms[out.suffix.lower()]


def give_prediction(prediction: "Prediction", rows: Rows, form: Form, out: Path | None) -> None:
    import polars as pl

    from outsample.core.cache import atomic
    from outsample.data import write_csv

    table, verdict = getattr(prediction, rows), _verdict(prediction)
    for note in prediction.notes:
        log.info("%s", note)
    if form != Form.table or out is not None:
        log.info("%s", verdict)
    if form == Form.csv:
        write_csv(table.with_columns(verdict=pl.lit(prediction.verdict.result)), out or "-")
        return
    text = _as_json(prediction, table) if form == Form.json else f"{_as_text(table)}\n\n{verdict}"
    if out is None:
        typer.echo(text)
    else:
        with atomic(out) as draft:
            draft.write_text(text + "\n", encoding="utf-8")


def _verdict(prediction: "Prediction") -> str:
    verdict = prediction.verdict
    chance = "" if verdict.p_value is None else f" (p = {verdict.p_value:.3g})"
    warning = "" if verdict.result == "edge" else " Nothing shows that these positions pay."
    return f"The run's verdict: {verdict.result.replace('_', ' ')}{chance}.{warning}"


def _as_json(prediction: "Prediction", table: "pl.DataFrame") -> str:
    document = {
        "verdict": asdict(prediction.verdict),
        "since": prediction.since,
        "notes": prediction.notes,
        "rows": table.to_dicts(),
    }
    return json.dumps(document, indent=2, default=datetime.isoformat, allow_nan=False)


def _as_text(table: "pl.DataFrame") -> str:
    return aligned([table.columns, *([*map(_cell, row)] for row in table.iter_rows())])


def _cell(value: Any) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.7g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    return printable(" ".join(str(value).split()))
