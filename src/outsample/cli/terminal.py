"""What the terminal shows: notes and progress on standard error, results on standard output."""

import logging
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from outsample.study.progress import Listener
    from outsample.study.run import Run

COLOURS = {"edge": "green", "no_edge": "blue", "inconclusive": "yellow", "leak": "red"}
FIGURES = {
    "total_return": ("Return", "+.1%"),
    "buy_and_hold_return": ("Buy and hold", "+.1%"),
    "sharpe": ("Sharpe ratio", ".2f"),
    "max_drawdown": ("Largest drawdown", ".1%"),
    "trades": ("Trades", ","),
}


def printable(text: str) -> str:
    """Text from a user's file cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


class NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, as the progress bar replaces it while it shows.
        print(f"note: {printable(record.getMessage())}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator["Listener"]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    name = TextColumn("{task.description}", markup=False)
    columns = (name, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        tasks = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bar.add_task(stage)
            bar.update(tasks[stage], completed=done, total=total)

        yield show


def print_reasons(reasons: tuple[str, ...]) -> None:
    for reason in reasons:
        typer.echo(
            textwrap.fill(printable(reason), 96, initial_indent="  - ", subsequent_indent="    ")
        )


def print_run(run: "Run") -> None:
    verdict = run.verdict
    result = typer.style(verdict.result.replace("_", " "), COLOURS[verdict.result], bold=True)
    typer.echo(f"Verdict: {result} (p = {verdict.p_value:.3g})")
    print_reasons(verdict.reasons)
    typer.echo()
    for key, (title, style) in FIGURES.items():
        if (value := run.summary["backtest"][key]) is not None:
            typer.echo(f"  {title:<18}{format(value, style):>10}")
    typer.echo(f"\nReport: {run.report}")
