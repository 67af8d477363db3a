"""The named tables of a run, which hold every figure that the report draws."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from outsample.core.arrays import Ints, distinct
from outsample.core.bars import PRICES, change, each_symbol, floats, ticks
from outsample.evidence.scores import correlation
from outsample.labels import Label
from outsample.models import Given
from outsample.study.chain import Chain
from outsample.study.classifying import class_tables
from outsample.study.folds import Tested
from outsample.study.scored import Scored
from outsample.study.stated import forecast_tables
from outsample.study.symbols import symbol_tables

BINS = 10
BLOCKS = 5
CHARTED_SYMBOLS, CHARTED_BARS = 12, 2_000_000
MARKED_SYMBOLS = 6
MARKS = 1000
LATEST_MARKS = 200


def make_tables(chain: Chain) -> dict[str, pl.DataFrame]:
    marks = _labels(chain)
    tables = {
        "bars": _charted_bars(chain, marks),
        "curves": _curves(chain),
        "daily": chain.daily,
        "costs": _costs(chain),
        "forecast_bins": _forecast_bins(chain.scored()),
        "labels": marks,
        "paths": _paths(chain),
        **forecast_tables(chain),
        **symbol_tables(chain),
        **class_tables(chain),
    }
    if not isinstance(chain.plan.model, Given):
        tables["folds"] = pl.DataFrame([_fold_result(chain, fold) for fold in chain.folds])
        tables["timeline"] = _timeline(chain)
    else:
        tables["blocks"] = pl.DataFrame([_fold_result(chain, block) for block in _blocks(chain)])
    return {name: table for name, table in tables.items() if table.height}


def most_traded(trades: pl.DataFrame) -> pl.Series:
    """The symbols that were traded, from the most often."""
    counts = trades.group_by("symbol").len()
    return counts.sort("len", "symbol", descending=[True, False])["symbol"]


def _charted_bars(chain: Chain, marks: pl.DataFrame) -> pl.DataFrame:
    """The bars of the symbols whose trades or labels the report draws."""
    bars = chain.bars.select("symbol", "time", *PRICES)
    each = {own["symbol"][0]: own for own in each_symbol(bars)}
    if len(each) == 1:
        return bars
    fitting = max(CHARTED_BARS * len(each) // bars.height, 1)
    drawn = set(most_traded(chain.outcome.trades).head(min(CHARTED_SYMBOLS, fitting)))
    drawn |= set(marks.get_column("symbol", default=()))
    return pl.concat([bars.clear(), *(own for symbol, own in each.items() if symbol in drawn)])


def _curves(chain: Chain) -> pl.DataFrame:
    outcome, equity = chain.outcome, pl.col("equity")
    curves = outcome.equity.with_columns(
        buy_and_hold=outcome.holding["equity"], drawdown=equity / equity.cum_max() - 1
    )
    by_day = outcome.open_to_close
    return curves if by_day is None else curves.with_columns(open_to_close=by_day["equity"])


def _costs(chain: Chain) -> pl.DataFrame:
    """The same orders at other costs, from none to past where profit ends."""
    charged, statistics = chain.plan.backtest.cost_bps, chain.outcome.statistics
    if not statistics["trades"]:
        return pl.DataFrame()
    highest = min(max(2 * charged, 1.5 * (statistics["break_even_bps"] or 0), 1), 1000)
    rows, known = [], {0: chain.before_costs, charged: statistics}
    for cost in np.unique([*np.linspace(0, highest, 7).round(2), charged]).tolist():
        result = known.get(cost) or chain.rerun(cost_bps=cost).statistics
        rows.append({"cost_bps": cost} | {key: result[key] for key in ("total_return", "sharpe")})
    return pl.DataFrame(rows)


def _forecast_bins(scored: Scored) -> pl.DataFrame:
    """Equal forecasts share a bin, so that ties show no false slope."""
    if not len(scored):
        return pl.DataFrame()
    highest = np.sort(scored.forecast)[(np.arange(1, BINS) * len(scored) - 1) // BINS]
    place = highest.searchsorted(scored.forecast)
    sums = {
        "forecast": np.bincount(place, scored.forecast),
        "label": np.bincount(place, scored.label),
    }
    bins = pl.DataFrame(sums | {"rows": np.bincount(place)}).filter(pl.col("rows") > 0)
    return bins.with_columns(pl.col("forecast", "label") / pl.col("rows"))


def _labels(chain: Chain) -> pl.DataFrame:
    """Class labels of the tested span, for the first few symbols."""
    label = chain.plan.label
    if not label.classes or chain.plan.forecast_kind == "position":
        return pl.DataFrame()
    symbols = islice(each_symbol(chain.bars), MARKED_SYMBOLS)
    return pl.concat(label_marks(label, own, chain.problem.labels, MARKS) for own in symbols)


def label_marks(label: Label, bars: pl.DataFrame, labels: pl.DataFrame, most: int) -> pl.DataFrame:
    """The `latest` labels of one symbol's bars, and at most `most` that are `sampled` evenly.

    Thinning by the price's extremes would keep just the labels at which it turns.
    """
    up, zero = ("Up", "Not up" if label.classes == (0, 1) else "Neither")
    if label.follows:
        up, zero = "Paid", "Did not pay"
    meaning = pl.col("label").sign().replace_strict({1.0: up, 0.0: zero, -1.0: "Down"})
    row = pl.int_range(pl.len())
    known = labels.filter(symbol=bars["symbol"][0]).select("time", "label", "known_at")
    return (
        bars.select("symbol", "time", "close")
        .join(known.drop_nulls(), on="time", maintain_order="left")
        .with_columns(
            sampled=row % ((pl.len() + most - 1) // most) == 0,
            latest=row + LATEST_MARKS >= pl.len(),
        )
        .filter(pl.col("sampled") | pl.col("latest"))
        .with_columns(meaning=meaning)
    )


def _paths(chain: Chain) -> pl.DataFrame:
    figures = ("total_return", "sharpe", "max_drawdown", "trades")
    return pl.DataFrame(
        {"path": path} | {name: each.outcome.statistics[name] for name in figures}
        for path, each in enumerate(chain.paths, 1)
        if len(chain.paths) > 1
    )


def _blocks(chain: Chain) -> list[Tested]:
    """A supplied forecast's one fold, cut into blocks with equally many bar times."""
    whole = chain.folds[0]
    decided = chain.problem.spans.start[whole.rows]
    moments = distinct(decided)
    moment = moments.searchsorted(decided)
    block = moment * min(BLOCKS, len(moments)) // len(moments) + 1
    return [replace(whole.where(block == n), number=n) for n in range(1, block.max() + 1)]


def _fold_result(chain: Chain, fold: Tested) -> dict[str, Any]:
    """A fold owns the bars that follow its decisions."""
    outcome, labels = chain.outcome, fold.fit.train.at(fold.rows).labels
    times = chain.problem.bars["time"][fold.rows]
    start, end = times.min(), times.max()
    decided = outcome.equity["time"].shift()
    owned = outcome.equity.with_columns(
        growth=change(pl.col("equity").shift(), pl.col("equity"))
    ).filter(decided.is_between(start, end))
    returns, scored = floats(owned["growth"].fill_null(0)), ~np.isnan(labels)
    spread = returns.std(ddof=1) if len(returns) > 1 else 0
    yearly = np.sqrt(outcome.statistics["periods_per_year"])
    entries, first, last = outcome.trades["entry_time"], owned["time"].min(), owned["time"].max()
    return {
        "fold": fold.number,
        "train_rows": len(fold.fit.train),
        "test_rows": len(fold.rows),
        "test_start": start,
        "test_end": end,
        "total_return": float(np.prod(1 + returns) - 1),
        "sharpe": float(returns.mean() / spread * yearly) if spread else None,
        "trades": int(entries.is_between(first, last).sum()) if owned.height else 0,
        "score": correlation(labels[scored], fold.forecast[scored]),
    }


def _timeline(chain: Chain) -> pl.DataFrame:
    """Each unbroken stretch of time that a fold trains, validates or tests on."""
    times, moments = chain.problem.bars.select("time", "end"), chain.problem.spans.moments()
    end, stretches = chain.problem.spans.start, []
    for fold in chain.every_fold:
        parts = {"train": fold.fit.train.rows, "validation": fold.fit.validation, "test": fold.rows}
        stretches += [
            _stretches(times[_one_a_moment(end, rows, moments)], moments).select(
                fold=fold.number, part=pl.lit(part), start="start", end="end"
            )
            for part, rows in parts.items()
            if len(rows)
        ]
    return pl.concat(stretches)


def _one_a_moment(end: Ints, rows: Ints, moments: Ints) -> Ints:
    """One of `rows` for each time at which any of them ends, in order."""
    chosen = np.full(len(moments), -1)
    chosen[moments.searchsorted(end[rows])] = rows
    return chosen[chosen >= 0]


def _stretches(times: pl.DataFrame, moments: Ints) -> pl.DataFrame:
    place = pl.Series(np.searchsorted(moments, ticks(times["end"])))
    # Smaller holes, such as rows with no label, would not show.
    stretch = (place.diff().fill_null(0) > 1 + len(moments) // 200).cum_sum()
    return times.group_by(stretch, maintain_order=True).agg(
        start=pl.col("time").min(), end=pl.col("end").max()
    )
