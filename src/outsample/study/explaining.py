"""The tables that show what each fold's model relied on and chose."""

from collections import defaultdict

import polars as pl

from outsample.search.importance import permutation_importance, shap_values
from outsample.study.folds import Tested


def model_tables(folds: list[Tested]) -> dict[str, pl.DataFrame]:
    parts = defaultdict(list)
    for fold in folds:
        for name, table in _of_fold(fold).items():
            parts[name].append(table.select(pl.lit(fold.number).alias("fold"), pl.all()))
    return {name: pl.concat(tables, how="diagonal_relaxed") for name, tables in parts.items()}


def _of_fold(fold: Tested) -> dict[str, pl.DataFrame]:
    fit, plan = fold.fit, fold.fit.problem.plan
    if fit.model is None:
        return {}
    tables = fit.model.tables() | fit.tables
    if not len(test := fit.train.at(fit.problem.labelled(fold.rows))):
        return tables
    if "mda" in plan.importance:
        tables["mda"] = permutation_importance(fit.model, test, plan.seed)
    if "shap" in plan.importance:
        tables["shap_values"] = parts = shap_values(fit.model, fit.train, test, plan.seed)
        size = pl.col("shap").abs().mean()
        tables["shap"] = parts.group_by("feature", maintain_order=True).agg(importance=size)
    return tables
