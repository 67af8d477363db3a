"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from outsample.cli.comparing import print_comparison
from outsample.cli.predicting import Form, Rows, form_of, give_prediction
from outsample.cli.terminal import print_audit, print_run, progress_bar
from outsample.core.errors import InputError
from outsample.core.startup import import_for

if TYPE_CHECKING:
    from outsample.api import Study

LEAK_FOUND = 3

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
    study: StudyName,
    data: OtherData = None,
    changes: Changes = None,
    out: RunFolder = None,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="The cores that fits use. [default: all]")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Fit on the Dask scheduler at this address.")
    ] = None,
    cache: Annotated[bool, Option(help="Keep finished fits, and take them up again.")] = True,
) -> None:
    """Run a study, and print the verdict and the report's path."""
    _run(_load(study, data, changes), out, jobs=jobs, cluster=cluster, cache=cache)


@app.command()
def audit(
    study: StudyName,
    data: OtherData = None,
    changes: Changes = None,
    nulls: Annotated[
        int,
        Option(min=0, max=100_000, metavar="N", help="Also run on N unpredictable copies."),
    ] = 0,
) -> None:
    """Test the whole chain for look-ahead."""
    loaded = _load(study, data, changes)
    with progress_bar() as progress:
        leaks = loaded.audit(progress=progress)
        copies = loaded.nulls(nulls, progress=progress) if nulls and not leaks else None
    print_audit(leaks, copies)
    if leaks:
        raise typer.Exit(LEAK_FOUND)


@app.command()
def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Two or more run folders.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The page to write. [default: runs/compare-TIMESTAMP.html]"),
    ] = None,
) -> None:
    """Set runs side by side, corrected for how many were tried."""
    from outsample import api

    # A shell's runs/* also names the ledger and the pages of earlier comparisons.
    ours = ("ledger.sqlite*", "compare-*.html")
    folders = [run for run in runs if not (run.is_file() and any(map(run.match, ours)))]
    print_comparison(api.compare(folders, out=out))


@app.command()
def predict(
    run: Annotated[Path, Argument(help="A run folder.")],
    data: Annotated[
        Path | None, Option(help="Newer data. [default: the study's own, up to date]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write to this file.")] = None,
    form: Annotated[
        Form | None, Option("--format", help="[default: by the file's name, or table]")
    ] = None,
    show: Annotated[
        Rows, Option(help="A row for each symbol, step ahead, or bar since the rule started.")
    ] = Rows.latest,
    since: Annotated[
        str | None, Option(help="The bar at which the rule starts. [default: the run's last]")
    ] = None,
    trust: Annotated[
        list[str] | None, Option(metavar="TYPE", help="Load this estimator type. Repeatable.")
    ] = None,
) -> None:
    """Give each symbol's forecast and the position to hold now. No order is placed."""
    from outsample.study import predicting
    from outsample.study.run import Run

    form, loaded = form or form_of(out), Run.load(run)
    import_for(loaded.study_text)
    prediction = predicting.predict(loaded, data, since=since, trust=trust or ())
    give_prediction(prediction, show, form, out)
    if prediction.verdict.result == "leak":
        raise typer.Exit(LEAK_FOUND)


@app.command()
def bars(
    paths: Annotated[list[Path], Argument(help="Files of bars or trades, globs or folders.")],
    out: Annotated[str, Option(metavar="FILE", help=".parquet, .csv, or - for standard output.")],
    every: Annotated[str | None, Option(help="Such as 10m, 1d or '500 ticks'.")] = None,
    symbol: Annotated[list[str] | None, Option(help="Keep this symbol. Repeatable.")] = None,
    start: Annotated[str | None, Option(help="The first date or time, in UTC.")] = None,
    end: Annotated[str | None, Option(help="The last date, included, or time.")] = None,
    timezone: Annotated[str | None, Option(help="The zone of times that name none.")] = None,
    calendar: Annotated[str | None, Option(help="24/7, or an exchange such as XNYS.")] = None,
    stamp: Annotated[str | None, Option(help="Whether times mark the open or close.")] = None,
    dayfirst: Annotated[
        bool | None, Option("--dayfirst/--monthfirst", help="How to read 01/02/2024.")
    ] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark, . or ,")] = None,
    inverse: Annotated[
        bool | None, Option("--inverse/--linear", help="Whether sizes are in the quote currency.")
    ] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="close=NAME", help="Name a column. Repeatable.")
    ] = None,
) -> None:
    """Turn any files of trades or bars into clean bars."""
    from outsample.data import read_bars, write_bars

    clean = read_bars(
        paths,
        every=every,
        symbol=symbol,
        start=start,
        end=end,
        timezone=timezone,
        calendar=calendar,
        stamp=stamp,
        dayfirst=dayfirst,
        decimal=decimal,
        inverse=inverse,
        columns=_pairs(columns, "--columns"),
    )
    write_bars(clean, out)


@app.command()
def fetch(
    source: Annotated[str, Argument(help="bitmex, binance, yahoo, fred, or a ccxt exchange.")],
    symbols: Annotated[list[str], Argument(metavar="SYMBOL...", help="As the source spells it.")],
    start: Annotated[str | None, Option(help="The first date or time, in UTC.")] = None,
    end: Annotated[str | None, Option(help="The last date, included. [default: now]")] = None,
    interval: Annotated[str | None, Option(help="The candles' length, such as 1m.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Another option of the source.")
    ] = None,
) -> None:
    """Download market data into the cache, and print the files' paths."""
    from outsample.data.sources import named

    given = {"symbol": symbols, "start": start, "end": end, "interval": interval}
    options = {key: value for key, value in given.items() if value} | _pairs(changes, "--set")
    with progress_bar() as progress:
        files = named(source, **options).fetch(progress)
    typer.echo("\n".join(map(str, files)))


@app.command()
def cache(
    clear: Annotated[
        bool, Option("--clear", help="Drop the fits and bars. Downloads stay.")
    ] = False,
) -> None:
    """Show where the cache is and what it holds."""
    from outsample.core.cache import REMADE, cache_folder, cache_limit, cached_files, trim_cache

    if clear:
        trim_cache(-1)
    typer.echo(f"{cache_folder('')}, with a limit of {cache_limit() / 1e9:g} GB on fits and bars")
    for part in (*REMADE, "downloads"):
        sizes = [state.st_size for _, state in cached_files(part)]
        typer.echo(f"  {part:<10}{len(sizes):>9,} files{sum(sizes) / 1e6:>12,.1f} MB")


@app.command()
def schema(
    markdown: Annotated[bool, Option("--markdown", help="Print a reference page instead.")] = False,
) -> None:
    """Print the JSON Schema of study files, for editors."""
    import json

    from outsample.study.reference import described_schema, editor_schema, reference_page

    study = described_schema()
    typer.echo(reference_page(study) if markdown else json.dumps(editor_schema(study), indent=1))


def _load(study: str, data: Path | None, changes: list[str] | None) -> "Study":
    from outsample.api import Study
    from outsample.study.parsing import parse_yaml

    values = {
        key: parse_yaml(text, f"--set {key}") for key, text in _pairs(changes, "--set").items()
    }
    return Study.load(study, data=data, changes=values)


def _pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{option} {text}: write it as NAME=VALUE.")
    return dict(text.split("=", 1) for text in texts or [])


def _run(study: "Study", out: Path | None, **work: Any) -> None:
    from outsample.study.loading import to_yaml

    import_for(to_yaml(study))
    with progress_bar() as progress:
        finished = study.run(out=out, progress=progress, **work)
    print_run(finished)
    if finished.verdict.result == "leak":
        raise typer.Exit(LEAK_FOUND)
