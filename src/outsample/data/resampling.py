"""Short bars become longer ones."""

import polars as pl

from outsample.core.bars import DAY, TIME
from outsample.core.durations import WEEK, format_duration
from outsample.data.origin import Origin

_FIRST_MONDAY = 4 * DAY  # 1970 began on a Thursday.


def resample(bars: pl.DataFrame, every: int, origin: Origin) -> pl.DataFrame:
    """Group bars by the period in which they start, counted from midnight UTC or from Monday."""
    start = pl.col("time").dt.epoch("us")
    length = pl.col("end").dt.epoch("us") - start
    usual = bars.group_by("symbol").agg(usual=length.mode().max())["usual"].sort()
    if usual[-1] > every:
        raise origin.refusal(
            f"its bars last {format_duration(usual[-1])}, so {format_duration(every)} bars cannot "
            "be made from them. Give finer data, or a longer `every`."
        )
    if usual[0] == every:
        return bars

    anchor = _FIRST_MONDAY if every % WEEK == 0 else 0
    period = (start - (start - anchor) % every).cast(TIME)
    merged = (
        bars.with_columns(time=period)
        .group_by("symbol", "time", maintain_order=True)
        .agg(_merge(name) for name in bars.columns[2:])
    )
    due = (start + every).cast(TIME)
    finished = merged.filter((pl.col("end") >= due) | ~pl.col("symbol").is_last_distinct())
    if finished.is_empty():
        raise origin.refusal(
            f"does not fill one {format_duration(every)} bar. Give more data, or a shorter `every`."
        )
    origin.count(merged.height - finished.height, "unfinished last bar", "Dropped {}.")
    # A short bar that straddles an edge delays the end of its period and the start of the next.
    return finished.with_columns(end=pl.max_horizontal("end", due)).with_columns(
        time=pl.max_horizontal("time", pl.col("end").shift().over("symbol"))
    )


def _merge(name: str) -> pl.Expr:
    column = pl.col(name)
    match name:
        case "open":
            return column.first()
        case "high":
            return column.max()
        case "low":
            return column.min()
        case "volume":
            return column.sum()
        case "trades":
            return pl.when(column.count() > 0).then(column.sum())
        case "vwap":
            weight = pl.col("volume") * column.is_not_null()
            return ((column * weight).sum() / weight.sum()).fill_nan(None)
        case _:
            return column.last(ignore_nulls=True)
