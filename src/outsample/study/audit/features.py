"""Auditing one feature. It is cheap enough to cut at many points, and at telling ones."""

from datetime import datetime

import numpy as np
import polars as pl

from outsample.core.bars import as_times
from outsample.core.errors import InputError
from outsample.features import CrossAsset, Feature, Python
from outsample.study.audit.futures import other_futures
from outsample.study.audit.leak import Leak, first_change

AHEAD = 500  # bars of replaced future, besides as many again as came before the cut
MOST_TELLING = 12
KEYS = ("symbol", "time", "end")


def step_name(feature: Feature) -> str:
    return f"feature '{feature.title if isinstance(feature, Python) else feature.kind}'"


def audit_feature(feature: Feature, bars: pl.DataFrame, thorough: bool) -> Leak | None:
    step, whole = step_name(feature), _computed(feature, bars)
    moments = bars["end"].unique().sort()
    for place in _places(whole, bars, moments, thorough):
        cut: datetime = moments[place]
        until = moments[min(2 * place + AHEAD, len(moments) - 1)]
        before = whole.filter(pl.col("end") <= cut)
        for how, changed in other_futures(bars, cut, until):
            try:
                after = _computed(feature, changed)
            except InputError:  # A function may need more bars than the cut leaves.
                continue
            # For the same reason, a column may come back with no value at all.
            valued = [column.name for column in after if column.null_count() < len(column)]
            if leak := first_change(step, before, after[valued].filter(after["end"] <= cut), how):
                _refuse_unrepeatable(step, whole, _computed(feature, bars))
                return leak
    return None


def _computed(feature: Feature, bars: pl.DataFrame) -> pl.DataFrame:
    if isinstance(feature, CrossAsset) and feature.form == "wide":
        shared = feature.wide(bars)
        ends = as_times("end", shared.clock.moments)
        keys = ends.to_frame().select(symbol=pl.lit("the basket"), time="end", end="end")
        return keys.hstack(shared.at(slice(None)))
    return bars.select(KEYS).hstack(feature.compute(bars).drop(KEYS, strict=False))


def _places(
    whole: pl.DataFrame, bars: pl.DataFrame, moments: pl.Series, thorough: bool
) -> list[int]:
    """Where to cut. Early cuts cost little, so there are more of them."""
    count = len(moments)
    places = {*np.geomspace(2, count, 24 if thorough else 6).astype(int) - 1, count - 2}
    if thorough:
        places |= {*np.linspace(0, count, 24).astype(int)}
    telling = [row for column in whole.drop(KEYS) for row in _telling_rows(column)]
    # A backward fill or an interpolation shows only when the cut falls inside a gap.
    gaps = [row for column in bars if column.has_nulls() for row in _gap_rows(column)]
    for table, rows in ((whole, telling), (bars, gaps)):
        ends = table["end"][list(dict.fromkeys(rows))[: None if thorough else MOST_TELLING]]
        places |= {*moments.search_sorted(ends)}
    return sorted(int(place) for place in places if 0 <= place < count - 1)


def _telling_rows(column: pl.Series) -> list[int]:
    """A rare flag or a stepped value reads ahead only where it changes, so cut there."""
    changes = (column != column.shift()).arg_true()
    first = column.is_not_null().arg_true().head(1).to_list()
    return [*first, *changes.head(4)] if len(changes) < 0.8 * len(column) else first


def _gap_rows(column: pl.Series) -> list[int]:
    gap = column.is_null()
    return (gap & ~gap.shift(-1, fill_value=True)).arg_true().head(2).to_list()


def _refuse_unrepeatable(step: str, first: pl.DataFrame, again: pl.DataFrame) -> None:
    if change := first_change(step, first, again, ""):
        raise InputError(
            f"The {step} gives other values for '{change.column}' each time it sees the same "
            "bars, so it cannot be audited. Seed its random numbers inside the function."
        )
