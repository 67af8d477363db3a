"""Auditing a study: what users supplied, on every run, or the whole chain."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from outsample.core.bars import symbol_edges, ticks
from outsample.data import Market
from outsample.features import Columns, Feature, Indicator, Python, unwrapped
from outsample.models import Given
from outsample.splits import WalkForward
from outsample.study.audit.features import audit_feature, step_name
from outsample.study.audit.futures import other_futures
from outsample.study.audit.leak import Leak, first_change
from outsample.study.audit.screen import Screen
from outsample.study.chain import Chain, run_chain
from outsample.study.folds import fold_dates
from outsample.study.problem import feature_bars
from outsample.study.progress import Progress
from outsample.study.schema import Plan

CUTS = (0.13, 0.37, 0.61, 0.89)  # shares of the tested span, away from the folds' edges


def audit_supplied(plan: Plan, market: Market) -> list[Leak]:
    """Audit `python` features, and screen them and every supplied column."""
    bars = feature_bars(plan, market)
    own = [feature for feature in unwrapped(plan.every_feature) if isinstance(feature, Python)]
    leaks = [leak for feature in own if (leak := audit_feature(feature, bars, thorough=False))]
    return leaks or _screened(plan, bars)


def audit_study(plan: Plan, market: Market, progress: Progress, frame: Any = None) -> list[Leak]:
    """Audit every step in order. Only the first that leaks is told, since later ones inherit it."""
    bars = feature_bars(plan, market)
    leaks = [
        leak
        for feature in progress.each("features", _inside_out(plan))
        if (leak := audit_feature(feature, bars, thorough=True))
    ]
    return leaks or _screened(plan, bars) or _audit_chain(plan, market, progress, frame)


def _inside_out(plan: Plan) -> list[Feature]:
    """Each feature by itself, and then the ranks, which can hide a leak or bring one out."""
    features = plan.every_feature
    return [*unwrapped(features), *(step for step in features if step.kind == "rank")]


def _screened(plan: Plan, bars: pl.DataFrame) -> list[Leak]:
    """This also catches a function that reads the future from somewhere other than its bars."""
    supplied = plan.supplied_columns(bars.columns)
    suspects: list[tuple[str, Feature]] = [
        (step_name(feature), feature)
        for feature in _inside_out(plan)
        if any(
            isinstance(part, Columns | Python)
            or (isinstance(part, Indicator) and part.column in supplied)
            for part in unwrapped([feature])
        )
    ]
    if (side := plan.label.follows) in supplied:
        suspects.append((f"label '{plan.label.kind}'", Columns(names=(side,))))
    if isinstance(model := plan.model, Given) and model.column in supplied:
        suspects.append(("model 'given'", Columns(names=(model.column,), delay=model.delay)))
    if not suspects:
        return []
    screen = Screen(bars, plan.label.horizon)
    leaks = (screen.leak(step, column) for step, made in suspects for column in made.compute(bars))
    return [leak for leak in leaks if leak]


def _audit_chain(plan: Plan, market: Market, progress: Progress, frame: Any) -> list[Leak]:
    if plan.split.trains_on_future:  # It is meant to read later rows; the other steps are not.
        plan = plan.model_copy(update={"split": WalkForward(folds=2)})
    whole = run_chain(plan, market)
    dates = None if isinstance(plan.model, Given) else fold_dates(whole.problem)
    tested = whole.bars["end"].unique().sort()
    all_listed = market.bars["end"].gather(symbol_edges(market.bars)[:-1]).sort()[-1]
    for share in progress.each("chain", CUTS):
        cut: datetime = tested[int(share * len(tested))]
        # A basket may make no sense without the symbols that list after the cut.
        whole_basket = cut >= all_listed
        if whole_basket and (leak := _audit_bars(plan, market, frame, cut)):
            return [leak]
        before = _known_by(whole, cut)
        # A fold whose test begins after the cut settles nothing before it.
        begun = None if dates is None else dates[dates[:, 1] <= ticks(pl.Series([cut]))[0]]
        for how, bars in other_futures(market.bars, cut):
            if not whole_basket and bars.height < market.bars.height:
                continue  # It is then held only to the replaced future.
            after = _known_by(run_chain(plan, replace(market, bars=bars), dates=begun), cut)
            for step, table in before.items():
                if leak := first_change(step, table, after[step], how):
                    return [leak]
    return []


def _audit_bars(plan: Plan, market: Market, frame: Any, cut: datetime) -> Leak | None:
    """Read the data again only up to the cut, so that resampling and joins are audited too."""
    again = plan.data.model_copy(update={"end": cut}).load(frame).bars
    # The last bar before a cut may rightly be dropped as unfinished.
    before = market.bars.join(again, ["symbol", "time"], "semi", maintain_order="left")
    return first_change("the bars", before, again, f"the data after {cut:%F %T} was cut off")


def _known_by(chain: Chain, cut: datetime) -> dict[str, pl.DataFrame]:
    """What each step had settled by the cut, in the order of the steps."""
    plan, problem, keys = chain.plan, chain.problem, ["symbol", "time"]
    past = problem.bars.filter(pl.col("end") <= cut).select(keys)
    labels = problem.labels.filter(pl.col("known_at") <= cut).drop("end")
    decisions = chain.bars.select(keys).with_columns(
        position=chain.orders.position, entry=chain.orders.entry
    )
    # The account is closed at the last bar, so only what came before it is settled.
    last = past.group_by("symbol").agg(last=pl.col("time").max())
    trades = (
        chain.outcome.trades.join(last, "symbol", maintain_order="left")
        .filter(pl.col("exit_time") < pl.col("last").min(), pl.col("exit_reason") != "end")
        .drop("last")
        .rename({"exit_time": "time"})
    )
    return {
        f"label '{plan.label.kind}'": labels,
        f"model '{plan.model.kind}'": chain.forecasts.join(past, keys, "semi").drop("label"),
        f"rule '{plan.rule.kind}'": decisions.join(past, keys, "semi"),
        "the backtest": trades,
    }
