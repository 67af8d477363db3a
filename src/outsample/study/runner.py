"""The main job: a study becomes a run folder."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from outsample.data import Data, Market
from outsample.study.chain import trade
from outsample.study.folder import publish, refuse_used, staging, write_models, write_results
from outsample.study.judging import judge_chain
from outsample.study.learning import learn_study
from outsample.study.ledger import ledger_path
from outsample.study.loading import to_yaml
from outsample.study.progress import Progress
from outsample.study.run import Run
from outsample.study.schema import Plan
from outsample.study.summary import summarise
from outsample.study.tables import make_tables
from outsample.study.void_scores import void_score_notes
from outsample.work import Work

log = logging.getLogger("outsample")


def run_study(
    plan: Plan,
    frame: Any,
    out: Path | None,
    work: Work,
    progress: Progress,
    write_report: Callable[[Run, Path], None],
) -> Run:
    """`frame`, if given, stands in for the study's data and is kept in the run folder."""
    if out is not None:
        refuse_used(out)
    market = load_market(plan, frame, progress)
    learned = learn_study(plan, market, work, progress)
    for note in void_score_notes(learned.tables.get("training")):
        log.info("%s", note)
    kept = None if frame is None else market
    del market  # Its other columns can take gigabytes.
    with progress.stage("backtest"):
        chain = trade(learned.problem, learned.folds)
    with progress.stage("evidence"):
        verdict, search = judge_chain(chain, ledger_path(), learned.leaks)
        summary = summarise(chain, learned.data, verdict, search)
        marks = pl.DataFrame({"mark": search[0].marks})
        tables = make_tables(chain) | learned.tables | {"marks": marks}
    summary["timings"] = progress.seconds
    with staging(out) as folder:
        with progress.stage("report"):
            if kept is not None:
                plan = _keep_bars(plan, kept, folder)
            (folder / "study.yaml").write_text(to_yaml(plan), encoding="utf-8")
            write_results(folder, chain, tables)
            write_models(folder, learned.models)
            run = Run(folder, summary)
            write_report(run, run.report)
        return Run.load(publish(folder, summary, out))


def load_market(plan: Plan, frame: Any, progress: Progress) -> Market:
    with progress.stage("data"):
        market = plan.data.load(frame, progress=progress.tell)
    for note in market.notes:
        log.info("%s", note)
    return market


def _keep_bars(plan: Plan, market: Market, folder: Path) -> Plan:
    """Store bars that came as a frame, and point the study at them. Series are joined anew."""
    joined = "^outside_.*$" if plan.data.series else []
    market.bars.select(pl.exclude(joined)).write_parquet(folder / "bars.parquet")
    options = ("calendar", "timezone", "series", "series_folder", "fill")
    kept = {key: getattr(plan.data, key) for key in options}
    data = Data.model_construct(path=Path("bars.parquet"), **kept)
    return plan.model_copy(update={"data": data})
