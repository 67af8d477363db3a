"""What `summary.json` holds."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import basket_weights, each_symbol, floats, symbol_edges, ticks
from outsample.core.durations import SECOND, format_duration
from outsample.data import Market
from outsample.data.spacing import regular_length
from outsample.evidence.scores import score_amounts, score_classes, score_errors
from outsample.evidence.verdict import Verdict
from outsample.features import Python, unwrapped
from outsample.study.bands import score_bands
from outsample.study.chain import Chain
from outsample.study.classifying import ClassForecasts
from outsample.study.run import FORMAT
from outsample.study.schema import Plan
from outsample.study.scored import Scored
from outsample.study.stated import last_steps, of_price
from outsample.study.trial import Trial
from outsample.study.weighing import weigh

PACKAGES = ("outsample", "polars", "numpy", "numba", "ta-lib", "lightgbm", "scikit-learn")


def summarise(
    chain: Chain, data: dict[str, Any], verdict: Verdict, search: Sequence[Trial]
) -> dict[str, Any]:
    backtest, panel, scored = chain.plan.backtest, chain.panel, chain.scored()
    profits = chain.outcome.by_symbol.select("symbol", "pnl")
    return {
        "format": FORMAT,
        "name": chain.plan.name,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        "data": data,
        "code": code_hashes(chain.plan),
        "verdict": asdict(verdict),
        "trial": search[0].id,
        "trials": len(search),
        "evidence": weigh(chain, scored, search),
        "forecast": _score(chain, scored),
        "backtest": chain.outcome.statistics
        | {"cost_bps": backtest.cost_bps, "hedged": chain.plan.label.hedged}
        | ({"by_symbol": dict(profits.iter_rows())} if panel else {}),
    }


def fingerprint(bars: pl.DataFrame) -> str:
    """A hash of the bars' values, whatever file they came from."""
    digest = hashlib.sha256()
    for column in bars:
        digest.update(column.name.encode())
        if column.dtype.is_numeric() or column.dtype.is_temporal():
            digest.update(np.ascontiguousarray(floats(column.to_physical())).data)
        elif column.dtype == pl.Binary:
            digest.update(column.bin.encode("hex").to_frame().write_csv().encode())
        elif not column.dtype.is_nested():
            digest.update(column.cast(pl.String).rle().struct.unnest().write_csv().encode())
    return digest.hexdigest()


def bar_length(bars: pl.DataFrame) -> str | None:
    """None for bars of so many trades or so much volume."""
    length = regular_length(bars)
    return format_duration(length) if length else None


def pauses(bars: pl.DataFrame) -> Ints:
    """From the end of each of one symbol's bars to the start of the next."""
    return ticks(bars["time"])[1:] - ticks(bars["end"])[:-1]


def code_hashes(plan: Plan) -> dict[str, str | None]:
    own = (step for step in unwrapped(plan.every_feature) if isinstance(step, Python))
    return {step.title: step.source_hash for step in own}


def describe_data(market: Market) -> dict[str, Any]:
    bars = market.bars
    start, end = bars.select(start=pl.col("time").min(), end=pl.col("time").max()).row(0)
    edges = symbol_edges(bars)
    firsts = bars.select("symbol", "time")[edges[:-1]]
    lasts = bars.select("symbol", "time", "close")[edges[1:] - 1]
    return {
        "hash": fingerprint(bars),
        "symbols": firsts["symbol"].to_list(),
        "rows": bars.height,
        "start": start.isoformat(),
        "end": end.isoformat(),
        "starts": {symbol: time.isoformat() for symbol, time in firsts.iter_rows()},
        "lasts": {symbol: [time.isoformat(), close] for symbol, time, close in lasts.iter_rows()},
        "longest_pause": max(int(pauses(own).max(initial=0)) for own in each_symbol(bars)) / SECOND,
        "weights": basket_weights(bars),
        "every": bar_length(bars),
        "sessions": str(market.sessions),
        "columns": bars.columns,
        "notes": market.notes,
    }


def _score(chain: Chain, scored: Scored) -> dict[str, Any]:
    kind = chain.plan.forecast_kind
    if classes := ClassForecasts.of(chain):
        scores = score_classes(classes.model, classes.naive)
    else:
        scores = score_amounts(kind, scored.label, scored.forecast)
    if (priced := of_price(chain.plan)) and len(scored):
        prices = last_steps(chain).select("label", "forecast", "baseline").drop_nulls()
        scores |= score_errors(*map(floats, prices))
    if bands := score_bands(chain):
        losses = [level["pinball"] for level in bands["quantiles"]]
        scores["pinball"] = {whose: fmean(loss[whose] for loss in losses) for whose in losses[0]}
    across = {}
    if panel := chain.panel:
        scores |= {name: {"model": value, "baseline": 0.0} for name, value in panel.overall.items()}
        across = {"by_symbol": dict(panel.by_symbol.select("symbol", "correlation").iter_rows())}
    return (
        {"kind": kind, "of_price": priced, "rows": len(scored), "scores": scores} | bands | across
    )
