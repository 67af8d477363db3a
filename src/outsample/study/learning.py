"""The half of a run that needs the features. It lets go of them before the trading starts."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from outsample.core.bars import BASKET_WEIGHT, COLUMNS, SESSION_CLOSE, symbol_edges
from outsample.core.files import Files
from outsample.core.samples import Samples
from outsample.core.wording import MOST_NAMED, counted
from outsample.data import Market
from outsample.models import Given
from outsample.study.audit import Leak, audit_supplied
from outsample.study.fits import Fit
from outsample.study.fitting import FINAL
from outsample.study.folds import Tested, forecast_folds, unforecast_notes
from outsample.study.problem import Problem
from outsample.study.progress import Progress
from outsample.study.schema import Plan
from outsample.study.summary import describe_data
from outsample.study.variants import distinct_features, variants
from outsample.study.workshop import open_workshop
from outsample.work import Work

log = logging.getLogger("outsample")

MOST_UNHEDGED = 0.05  # of the tested rows, before a note says so


@dataclass(frozen=True)
class Learned:
    problem: Problem
    folds: list[Tested]
    models: dict[str, Files]
    """Each fold's, and `final`, fitted on all the data."""
    tables: dict[str, pl.DataFrame]
    leaks: list[Leak]
    data: dict[str, Any]
    """The summary's account of the data."""


def learn_study(plan: Plan, market: Market, work: Work, progress: Progress) -> Learned:
    data = describe_data(market)
    with open_workshop(plan, market, work, progress, data["hash"]) as shop:
        problem, (folds, final) = shop.base, forecast_folds(shop)
    if reused := shop.desk.reused:
        total = reused + shop.desk.made
        log.info("%s", f"Took {reused:,} of {total:,} fits and trials from the cache.")
    notes = (*_notes_on_rows(problem, folds), *unforecast_notes(folds))
    for note in notes:
        log.info("%s", note)
    with progress.stage("audit"):
        leaks = audit_supplied(_with_every_feature(plan, folds), market)
    models = {f"fold-{fold.number}": fold.fit.files for fold in folds} if final else {}
    return Learned(
        _lightened(problem),
        [replace(f, fit=replace(f.fit, problem=_lightened(f.fit.problem))) for f in folds],
        models | ({"final": final.files} if final else {}),
        _tables(folds, final),
        leaks,
        data | {"notes": market.notes + notes},
    )


def _tables(folds: list[Tested], final: Fit | None) -> dict[str, pl.DataFrame]:
    """Of the final fit, only its search is shown."""
    parts, each = defaultdict(list), {fold.number: fold.fit.tables for fold in folds}
    if final and "tuning" in final.tables:
        each[FINAL] = {"tuning": final.tables["tuning"]}
    for number, tables in each.items():
        for name, table in tables.items():
            parts[name].append(table.select(pl.lit(number).alias("fold"), pl.all()))
    joined = {name: pl.concat(own, how="diagonal_relaxed") for name, own in parts.items()}
    return {name: table for name, table in joined.items() if table.height}


def _notes_on_rows(problem: Problem, folds: list[Tested]) -> Iterator[str]:
    """What would otherwise pass in silence: symbols with no usable row, and missing hedges."""
    edges = symbol_edges(problem.bars)
    unused = np.diff(np.searchsorted(problem.samples.rows, edges)) == 0
    if unused.any() and not isinstance(problem.plan.model, Given):
        names = problem.bars["symbol"].gather(edges[:-1][unused])
        yield (
            f"Some feature never gets a value for {counted(len(names), 'symbol')}, so these are "
            f"neither forecast nor traded: {', '.join(names[:MOST_NAMED])}."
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


def _lightened(problem: Problem) -> Problem:
    """Supplied columns stay, since the verdict names them."""
    bars = problem.bars
    supplied = problem.plan.supplied_columns(bars.columns)
    needed = {name.lower() for name in (*COLUMNS, BASKET_WEIGHT, SESSION_CLOSE, *supplied)}
    market = replace(problem.market, bars=bars[[n for n in bars.columns if n.lower() in needed]])
    return replace(problem, market=market, samples=_featureless(problem.samples))


def _featureless(samples: Samples) -> Samples:
    return replace(samples, all_features=np.empty((0, 0)), shared=None, clock=None)
