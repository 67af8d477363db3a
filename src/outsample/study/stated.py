"""Forecasts as the user reads them: prices as prices, with every step and quantile."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import symbol_edges
from outsample.core.prices import as_price
from outsample.evidence.scores import errors
from outsample.labels import Price
from outsample.study.chain import Chain
from outsample.study.folds import Tested
from outsample.study.problem import Problem
from outsample.study.schema import Plan

DRAWN_SYMBOLS = 6


def of_price(plan: Plan) -> bool:
    """A supplied position is no price, whatever the label."""
    return isinstance(plan.label, Price) and plan.forecast_kind == "value"


def stated_forecasts(chain: Chain) -> pl.DataFrame:
    """What `forecasts.parquet` holds of one path."""
    if not of_price(chain.plan) and all(fold.outputs.ndim < 3 for fold in chain.folds):
        return chain.forecasts
    stated = _placed(chain, pl.concat(_every_step(chain), how="diagonal"))
    stepped = of_price(chain.plan) or any(len(_steps(fold)) > 1 for fold in chain.folds)
    return stated if stepped else stated.drop("step")


def last_steps(chain: Chain) -> pl.DataFrame:
    """The forecasts of the label itself, each with its `row` among the bars."""
    lasts = (_at_step(fold, _steps(fold)[-1]) for fold in chain.folds)
    return pl.concat(lasts, how="diagonal")


def forecast_tables(chain: Chain) -> dict[str, pl.DataFrame]:
    """`forecast_lines` for prices and quantiles, and `step_errors` for prices."""
    tables = {"step_errors": _step_errors(chain)} if of_price(chain.plan) else {}
    if tables or any(fold.outputs.ndim == 3 and fold.outputs.shape[2] > 1 for fold in chain.folds):
        lines = _placed(chain, last_steps(chain).drop_nulls("label"))
        tables["forecast_lines"] = lines.filter(pl.col("symbol").rle_id() < DRAWN_SYMBOLS)
    return tables


def _step_errors(chain: Chain) -> pl.DataFrame:
    rows = []
    for step in sorted({step for fold in chain.folds for step in _steps(fold)}):
        own = (_at_step(fold, step) for fold in chain.folds if step in _steps(fold))
        known = pl.concat(own, how="diagonal").drop_nulls("label")
        if known.height:
            label, forecast, close = known.select("label", "forecast", "baseline").to_numpy().T
            naive = {f"baseline_{name}": size for name, size in errors(label, close).items()}
            rows.append({"step": step, "rows": known.height} | errors(label, forecast) | naive)
    return pl.DataFrame(rows)


def steps_ahead(plan: Plan, outputs: Floats) -> range:
    """How many bars ahead each of a model's steps is. The last is its label's own."""
    horizon, given = plan.label.horizon, outputs.shape[1] if outputs.ndim == 3 else 1
    return range(horizon - given + 1, horizon + 1)


def stated_values(problem: Problem, rows: Ints, outputs: Floats, step: int) -> dict[str, Floats]:
    """One step's `forecast`, a price's `baseline`, and any quantiles."""
    plan, values = problem.plan, {"forecast": problem.samples.point(outputs)}
    if outputs.ndim == 3:
        names = ("forecast", *(f"q{level}" for level in plan.quantiles))
        place = steps_ahead(plan, outputs).index(step)
        values = dict(zip(names, outputs[:, place].T, strict=True))
    if not of_price(plan):
        return values
    assert problem.samples.prices is not None
    close = problem.samples.prices.close[rows]
    prices = {name: as_price(change, close) for name, change in values.items()}
    return {"forecast": prices["forecast"], "baseline": close} | prices


def _steps(fold: Tested) -> range:
    return steps_ahead(fold.fit.problem.plan, fold.outputs)


def _every_step(chain: Chain) -> Iterator[pl.DataFrame]:
    return (_at_step(fold, step) for fold in chain.folds for step in _steps(fold))


def _at_step(fold: Tested, step: int) -> pl.DataFrame:
    problem, rows, steps = fold.fit.problem, fold.rows, _steps(fold)
    values = stated_values(problem, rows, fold.outputs, step)
    if of_price(problem.plan):
        path, edges = problem.samples.prices, symbol_edges(problem.bars)
        assert path is not None
        assert path.price is not None
        close = path.close[rows]
        # A close of zero has no change to forecast, and so no label.
        known = (rows + step < edges[edges.searchsorted(rows, side="right")]) & (close != 0)
        label = np.where(known, path.price.take(rows + step, mode="clip"), np.nan)
    elif step == steps[-1]:
        label = problem.samples.all_labels[rows]
    else:
        label = np.full(len(rows), np.nan)
    columns = pl.DataFrame({"label": label} | values, nan_to_null=True).cast(pl.Float64)
    keys = pl.DataFrame({"row": rows.astype(np.int64)}).with_columns(fold=fold.number, step=step)
    return keys.hstack(columns)


def _placed(chain: Chain, stated: pl.DataFrame) -> pl.DataFrame:
    """In the bars' order, with a symbol and a time in place of each `row`."""
    stated = stated.sort("row", "step")
    return chain.problem.bars.select("symbol", "time")[stated["row"]].hstack(stated.drop("row"))
