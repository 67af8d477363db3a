"""What the terminal shows: notes and progress on standard error, results on standard output."""

import logging
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from outsample.study.audit import Leak, Nulls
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


def aligned(rows: list[list[str]]) -> str:
    """A table with its names to the left and its figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    )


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


def print_reasons(reasons: Iterable[str]) -> None:
    for reason in reasons:
        typer.echo(
            textwrap.fill(printable(reason), 96, initial_indent="  - ", subsequent_indent="    ")
        )


def print_run(run: "Run") -> None:
    verdict = run.verdict
    result = typer.style(verdict.result.replace("_", " "), COLOURS[verdict.result], bold=True)
    chance = "" if verdict.p_value is None else f" (p = {verdict.p_value:.3g})"
    typer.echo(f"Verdict: {result}{chance}")
    print_reasons(verdict.reasons)
    typer.echo()
    for key, (title, style) in FIGURES.items():
        if (value := run.summary["backtest"][key]) is not None:
            typer.echo(f"  {title:<18}{format(value, style):>10}")
    typer.echo(f"\nReport: {printable(str(run.report))}")


def print_audit(leaks: list["Leak"], nulls: "Nulls | None") -> None:
    if leaks:
        typer.echo(f"Audit: {typer.style('leak', 'red', bold=True)}")
        print_reasons(map(str, leaks))
        return
    typer.echo(f"Audit: {typer.style('passed', 'green', bold=True)}")
    print_reasons(["Nothing earlier moved when later data was cut off or replaced."])
    if nulls is not None:
        low, middle, high = nulls.quantiles(0.05, 0.5, 0.95)
        typer.echo(f"\nOn {len(nulls.sharpes):,} copies of the data with no predictability:")
        print_reasons(
            [
                f"Their median Sharpe ratio is {middle:.2f}, and 90% lie from {low:.2f} to "
                f"{high:.2f}.",
                f"The real one is {nulls.sharpe:.2f}, which {nulls.as_good:,} of them match or "
                f"beat (p = {nulls.p_value:.3g}).",
            ]
        )
