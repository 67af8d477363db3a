"""The table that `compare` prints."""

from typing import TYPE_CHECKING

import typer

from outsample.cli.terminal import aligned, print_reasons, printable

if TYPE_CHECKING:
    from outsample.study.comparison import Comparison


def print_comparison(comparison: "Comparison") -> None:
    from outsample.report.comparison import findings, notes, runs_table

    table = runs_table(comparison)
    rows = [[_plain(cell) for cell in row] for row in (table.header, *table.rows)]
    typer.echo(f"Common dates: {comparison.start} to {comparison.end}\n")
    typer.echo(aligned(rows))
    typer.echo()
    print_reasons([*findings(comparison), *notes(comparison)])
    typer.echo(f"\nReport: {printable(str(comparison.report))}")


def _plain(cell: str) -> str:
    """One line, with signs that any terminal shows and any program reads."""
    signs = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
    return printable(" ".join(cell.split())).translate(signs)
