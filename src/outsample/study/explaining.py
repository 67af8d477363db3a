"""The tables that show what each fold's model relied on and chose."""

from collections import defaultdict

import polars as pl

from outsample.core.samples import Samples
from outsample.models import Fitted, PerSymbol
from outsample.models.per_symbol import merge_tables, rows_of
from outsample.search.importance import permutation_importance, shap_values
from outsample.study.folds import Tested
from outsample.study.schema import Plan


def model_tables(folds: list[Tested]) -> dict[str, pl.DataFrame]:
    parts = defaultdict(list)
    for fold in folds:
        for name, table in _of_fold(fold).items():
            parts[name].append(table.select(pl.lit(fold.number).alias("fold"), pl.all()))
    return {name: pl.concat(tables, how="diagonal_relaxed") for name, tables in parts.items()}


def _of_fold(fold: Tested) -> dict[str, pl.DataFrame]:
    fit, plan, model = fold.fit, fold.fit.problem.plan, fold.fit.model
    if model is None:
        return {}
    tables = model.tables() | fit.tables
    if not {"mda", "shap"} & set(plan.importance):
        return tables
    train = fit.train
    if not len(test := train.at(fit.problem.labelled(fold.rows))):
        return tables
    if not isinstance(model, PerSymbol):
        return tables | _measured(plan, model, train, test)
    return tables | merge_tables(
        {
            symbol: _measured(
                plan,
                own,
                train.at(rows_of(model.symbols[symbol], train.rows)),
                part,
                len(model.models),
            )
            for symbol, own, part in model.each(test)
        }
    )


def _measured(
    plan: Plan, model: Fitted, train: Samples, test: Samples, among: int = 1
) -> dict[str, pl.DataFrame]:
    tables = {}
    if "mda" in plan.importance:
        tables["mda"] = permutation_importance(model, test, plan.seed, among)
    if "shap" in plan.importance:
        tables["shap_values"] = parts = shap_values(model, train, test, plan.seed, among)
        size = pl.col("shap").abs().mean()
        tables["shap"] = parts.group_by("feature", maintain_order=True).agg(importance=size)
    return tables
