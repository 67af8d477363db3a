"""The tables that show what a fold's model relied on."""

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import symbol_edges
from outsample.core.samples import Samples
from outsample.evidence.scores import correlation
from outsample.models import Fitted, Learner
from outsample.models.base import Inspected
from outsample.search.importance import permutation_importance, shap_values
from outsample.study.problem import Problem


def explain(
    problem: Problem, model: Fitted, train: Samples, rows: Ints, among: int
) -> dict[str, pl.DataFrame]:
    """From the test `rows`. Those that can be afforded are shared `among` so many models."""
    plan, tables = problem.plan, dict[str, pl.DataFrame]()
    assert isinstance(plan.model, Learner)
    if not len(test := train.at(problem.labelled(rows))):
        return tables
    if isinstance(model, Inspected):
        tables |= model.tables_of(test) | _seeds(model, model.tables()["training"], test)
    if "mda" in plan.importance:
        tables["mda"] = permutation_importance(model, test, plan.seed, among, plan.model.history)
    if "shap" in plan.importance:
        tables["shap_values"] = parts = shap_values(model, train, test, plan.seed, among)
        size = pl.col("shap").abs().mean()
        tables["shap"] = parts.group_by("feature", maintain_order=True).agg(importance=size)
    if "generated" in tables:
        tables["generated"] = _beside_actual(problem, tables["generated"])
    return tables


def _seeds(model: Inspected, training: pl.DataFrame, test: Samples) -> dict[str, pl.DataFrame]:
    """How far the averaged fits differ. The test rows only show it: they choose nothing."""
    if training["seed"].n_unique() == 1:
        return {}
    each = [correlation(test.labels, test.point(own)) for own in model.forecast_each(test)]
    kept = training.filter("kept").select("seed", "validation_loss")
    return {"seeds": kept.with_columns(test_correlation=pl.Series(each, dtype=pl.Float64))}


def _beside_actual(problem: Problem, generated: pl.DataFrame) -> pl.DataFrame:
    path, edges = problem.samples.prices, symbol_edges(problem.bars)
    assert path is not None
    rows = generated["row"].to_numpy()
    later = pl.Series(rows + generated["step"].to_numpy())
    later = later.set(later >= pl.Series(edges[np.searchsorted(edges, rows, side="right")]), None)
    return generated.select(
        problem.bars["symbol"].gather(rows),
        problem.bars["time"].gather(later),
        "step",
        "generated",
        actual=pl.Series(path.price).gather(later),
    )
