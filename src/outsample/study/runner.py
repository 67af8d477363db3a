"""The main job: a study becomes a run folder."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from outsample.data import Data, Market
from outsample.models import Fitted, Learner
from outsample.study.audit import audit_supplied
from outsample.study.chain import Chain, run_chain
from outsample.study.fitting import FINAL, fit_model
from outsample.study.folder import publish, refuse_used, staging, write_models, write_results
from outsample.study.judging import judge_chain
from outsample.study.ledger import ledger_path
from outsample.study.loading import to_yaml
from outsample.study.progress import Progress
from outsample.study.run import Run
from outsample.study.schema import Plan
from outsample.study.summary import summarise
from outsample.study.tables import make_tables

log = logging.getLogger("outsample")


def run_study(
    plan: Plan,
    frame: Any,
    out: Path | None,
    progress: Progress,
    write_report: Callable[[Run, Path], None],
) -> Run:
    """`frame`, if given, stands in for the study's data and is kept in the run folder."""
    if out is not None:
        refuse_used(out)
    market = load_market(plan, frame, progress)
    chain = run_chain(plan, market, progress)
    with progress.stage("audit"):
        leaks = audit_supplied(plan, market)
    with progress.stage("final fit"):
        models = _models(chain)
    with progress.stage("evidence"):
        verdict, search = judge_chain(chain, ledger_path(), leaks)
        summary = summarise(chain, market, verdict, search)
        tables = make_tables(chain) | {"marks": pl.DataFrame({"mark": search[0].marks})}
    summary["timings"] = progress.seconds
    with staging(out) as folder:
        with progress.stage("report"):
            if frame is not None:
                plan = _keep_bars(plan, market, folder)
            (folder / "study.yaml").write_text(to_yaml(plan), encoding="utf-8")
            write_results(folder, chain, tables)
            write_models(folder, models)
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
    kept = {key: getattr(plan.data, key) for key in ("calendar", "timezone", "series", "fill")}
    data = Data.model_construct(path=Path("bars.parquet"), **kept)
    return plan.model_copy(update={"data": data})


def _models(chain: Chain) -> dict[str, Fitted]:
    """Each fold's model, and one fitted on all the data."""
    plan, problem = chain.plan, chain.problem
    fits = {f"fold-{fold.number}": fold.fit for fold in chain.every_fold}
    if isinstance(plan.model, Learner):
        rows = problem.labelled(problem.samples.rows)
        fits["final"] = fit_model(problem, rows, FINAL)
    return {name: fit.model for name, fit in fits.items() if fit.model is not None}
