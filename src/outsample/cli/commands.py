"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from outsample.cli.terminal import print_run, progress_bar
from outsample.core.errors import InputError

if TYPE_CHECKING:
    from outsample.api import Study

app = typer.Typer(
    help="Market data to an out-of-sample verdict in one command.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyName = Annotated[str, Argument(help="A YAML file, or the name of a packaged example.")]
OtherData = Annotated[
    Path | None, Option("--data", help="Use this file, glob or folder as the study's data.")
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="a.b=VALUE", help="Change an option. Repeatable.")
]
RunFolder = Annotated[
    Path | None, Option(metavar="DIR", help="The run's folder. [default: runs/NAME-TIMESTAMP]")
]


@app.command()
def demo(out: RunFolder = None) -> None:
    """Run a complete study, offline, on real NASDAQ daily prices."""
    from outsample.api import Study
    from outsample.study.starter import demo_prices

    _run(Study(name="demo", data={"path": demo_prices(), "symbol": "NASDAQ"}), out)


@app.command()
def init(
    data: Annotated[Path, Argument(help="A price file, glob or folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="The study to write.")] = Path("study.yaml"),
) -> None:
    """Write a commented starter study that suits a file."""
    from outsample.study.starter import write_starter

    write_starter(data, out)
    typer.echo(f"Wrote {out}. Next: outsample run {out}")


@app.command()
def run(
    study: StudyName, data: OtherData = None, changes: Changes = None, out: RunFolder = None
) -> None:
    """Run a study, and print the verdict and the report's path."""
    _run(_load(study, data, changes), out)


@app.command()
def bars(
    paths: Annotated[list[Path], Argument(help="Files, globs or folders.")],
    out: Annotated[str, Option(metavar="FILE", help=".parquet, .csv, or - for standard output.")],
    every: Annotated[str | None, Option(help="The bars' length, such as 10m or 1d.")] = None,
    symbol: Annotated[list[str] | None, Option(help="Keep this symbol. Repeatable.")] = None,
    timezone: Annotated[str | None, Option(help="The zone of times that name none.")] = None,
    dayfirst: Annotated[
        bool | None, Option("--dayfirst/--monthfirst", help="How to read 01/02/2024.")
    ] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="close=NAME", help="Name a column. Repeatable.")
    ] = None,
) -> None:
    """Turn price files into clean bars."""
    from outsample.data import read_bars, write_bars

    names = _pairs(columns, "--columns")
    clean = read_bars(
        paths, every=every, symbol=symbol, timezone=timezone, dayfirst=dayfirst, columns=names
    )
    write_bars(clean, out)


def _load(study: str, data: Path | None, changes: list[str] | None) -> "Study":
    from outsample.api import Study
    from outsample.study.loading import parse_yaml

    values = {
        key: parse_yaml(text, f"--set {key}") for key, text in _pairs(changes, "--set").items()
    }
    return Study.load(study, data=data, changes=values)


def _pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{option} {text}: write it as NAME=VALUE.")
    return dict(text.split("=", 1) for text in texts or [])


def _run(study: "Study", out: Path | None) -> None:
    with progress_bar() as progress:
        finished = study.run(out=out, progress=progress)
    print_run(finished)
