"""The main job: a study becomes a run folder."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_json

from outsample.data import Data, Market
from outsample.models import Learner
from outsample.study.audit import audit_supplied
from outsample.study.chain import Chain, run_chain
from outsample.study.fitting import FINAL, Fit, fit_model
from outsample.study.folder import publish, refuse_used, staging, write_models, write_results
from outsample.study.folds import unforecast_notes
from outsample.study.judging import judge_chain
from outsample.study.ledger import ledger_path
from outsample.study.loading import to_yaml
from outsample.study.progress import Progress
from outsample.study.run import Run
from outsample.study.schema import Plan
from outsample.study.summary import summarise
from outsample.study.tables import make_tables
from outsample.study.tuner import Tuner
from outsample.study.variants import distinct_features, variants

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
    for note in unforecast_notes(chain.every_fold):
        log.info("%s", note)
        market = replace(market, notes=(*market.notes, note))
    with progress.stage("audit"):
        leaks = audit_supplied(_with_every_feature(chain), market)
    with progress.stage("final fit"):
        fits = _fits(chain, progress)
    with progress.stage("evidence"):
        verdict, search = judge_chain(chain, ledger_path(), leaks)
        summary = summarise(chain, market, verdict, search)
        tables = make_tables(chain) | {"marks": pl.DataFrame({"mark": search[0].marks})}
        if plan.tune:
            final = fits["final"].tables["tuning"].select(pl.lit(FINAL).alias("fold"), pl.all())
            tables["tuning"] = pl.concat([tables["tuning"], final])
    summary["timings"] = progress.seconds
    with staging(out) as folder:
        with progress.stage("report"):
            if frame is not None:
                plan = _keep_bars(plan, market, folder)
            (folder / "study.yaml").write_text(to_yaml(plan), encoding="utf-8")
            write_results(folder, chain, tables)
            _write_fits(folder, fits)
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


def _with_every_feature(chain: Chain) -> Plan:
    """The study with each feature that tuning could switch to, or did by combining options."""
    plans = [chain.plan, *variants(chain.plan), *(f.fit.problem.plan for f in chain.every_fold)]
    return chain.plan.model_copy(update={"features": distinct_features(plans), "tune": None})


def _fits(chain: Chain, progress: Progress) -> dict[str, Fit]:
    """Each fold's fit, and one on all the data."""
    plan, problem = chain.plan, chain.problem
    fits = {f"fold-{fold.number}": fold.fit for fold in chain.every_fold}
    if plan.tune:
        fits["final"] = Tuner(problem, progress).fit_final()
    elif isinstance(plan.model, Learner):
        rows = problem.labelled(problem.samples.rows).astype(np.int32)
        fits["final"] = fit_model(problem, rows, FINAL)
    return fits


def _write_fits(folder: Path, fits: dict[str, Fit]) -> None:
    write_models(folder, {name: fit.model for name, fit in fits.items() if fit.model is not None})
    for name, fit in fits.items():
        if fit.settings:
            (folder / "models" / name / "tuned.json").write_bytes(to_json(fit.settings, indent=2))
