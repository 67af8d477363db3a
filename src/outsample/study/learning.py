"""The half of a run that needs the features. It lets go of them before the trading starts."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from outsample.core.bars import BASKET_WEIGHT, COLUMNS, SESSION_CLOSE, symbol_edges
from outsample.core.samples import Samples
from outsample.data import Market
from outsample.models import Fitted, Given, Learner
from outsample.study.audit import Leak, audit_supplied
from outsample.study.chain import fit_folds
from outsample.study.explaining import model_tables
from outsample.study.fitting import FINAL, Fit, fit_model
from outsample.study.folds import MOST_NAMED, Tested, unforecast_notes
from outsample.study.problem import Problem
from outsample.study.progress import Progress
from outsample.study.schema import Plan
from outsample.study.summary import describe_data
from outsample.study.tuner import Tuner
from outsample.study.variants import distinct_features, variants
from outsample.transforms import FittedTransforms

log = logging.getLogger("outsample")

MOST_UNHEDGED = 0.05  # of the tested rows, before a note says so


@dataclass(frozen=True)
class Learned:
    problem: Problem
    folds: list[Tested]
    models: dict[str, Fitted]
    """Each fold's, and `final`, fitted on all the data."""
    transforms: dict[str, FittedTransforms]
    """What features go through before each of `models`."""
    tuned: dict[str, dict[str, Any]]
    """The settings that tuning chose for each of `models`."""
    tables: dict[str, pl.DataFrame]
    leaks: list[Leak]
    data: dict[str, Any]
    """The summary's account of the data."""


def learn_study(plan: Plan, market: Market, progress: Progress) -> Learned:
    problem, folds = fit_folds(plan, market, progress)
    notes = (*_notes_on_rows(problem, folds), *unforecast_notes(folds))
    for note in notes:
        log.info("%s", note)
    with progress.stage("audit"):
        leaks = audit_supplied(_with_every_feature(plan, folds), market)
    with progress.stage("final fit"):
        fits = {f"fold-{fold.number}": fold.fit for fold in folds} | _final(problem, progress)
    with progress.stage("importance"):
        tables = model_tables(folds)
    if plan.tune:
        final = fits["final"].tables["tuning"].select(pl.lit(FINAL).alias("fold"), pl.all())
        tables["tuning"] = pl.concat([tables["tuning"], final])
    return Learned(
        _lightened(problem),
        [replace(fold, fit=_lightened_fit(fold.fit)) for fold in folds],
        {name: fit.model for name, fit in fits.items() if fit.model is not None},
        {name: fit.transforms for name, fit in fits.items()},
        {name: fit.settings for name, fit in fits.items() if fit.settings},
        {name: table for name, table in tables.items() if table.height},
        leaks,
        describe_data(replace(market, notes=market.notes + notes)),
    )


def _notes_on_rows(problem: Problem, folds: list[Tested]) -> Iterator[str]:
    """What would otherwise pass in silence: symbols with no usable row, and missing hedges."""
    edges = symbol_edges(problem.bars)
    unused = np.diff(np.searchsorted(problem.samples.rows, edges)) == 0
    if unused.any() and not isinstance(problem.plan.model, Given):
        names = problem.bars["symbol"].gather(edges[:-1][unused])
        yield (
            f"{len(names):,} symbol(s) are neither forecast nor traded, since some feature never "
            f"gets a value for them: {', '.join(names[:MOST_NAMED])}."
        )
    if problem.plan.label.hedged:
        no_beta = (problem.labels["beta"].fill_null(0) == 0).to_numpy()
        share = np.mean(np.concatenate([no_beta[fold.rows] for fold in folds]))
        if share > MOST_UNHEDGED:
            yield (
                f"{share:.0%} of the tested rows have no beta, so there the label is the plain "
                "return and nothing is hedged. A beta needs label.window periods without a gap: "
                "shorten it."
            )


def _with_every_feature(plan: Plan, folds: list[Tested]) -> Plan:
    """The study with each feature that tuning could switch to, or did by combining options."""
    plans = [plan, *variants(plan), *(fold.fit.problem.plan for fold in folds)]
    return plan.model_copy(update={"features": distinct_features(plans), "tune": None})


def _final(problem: Problem, progress: Progress) -> dict[str, Fit]:
    if problem.plan.tune:
        return {"final": Tuner(problem, progress).fit_final()}
    if isinstance(problem.plan.model, Learner):
        rows = problem.labelled(problem.samples.rows).astype(np.int32)
        return {"final": fit_model(problem, rows, FINAL)}
    return {}


def _lightened_fit(fit: Fit) -> Fit:
    return replace(fit, problem=_lightened(fit.problem), inputs=_featureless(fit.inputs))


def _lightened(problem: Problem) -> Problem:
    """Supplied columns stay, since the verdict names them."""
    bars = problem.bars
    supplied = problem.plan.supplied_columns(bars.columns)
    needed = {name.lower() for name in (*COLUMNS, BASKET_WEIGHT, SESSION_CLOSE, *supplied)}
    market = replace(problem.market, bars=bars[[n for n in bars.columns if n.lower() in needed]])
    return replace(problem, market=market, samples=_featureless(problem.samples))


def _featureless(samples: Samples) -> Samples:
    return replace(samples, all_features=np.empty((0, 0)), shared=None, clock=None)
