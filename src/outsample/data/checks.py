"""Rows become sorted bars, one to a time, that really traded."""

import polars as pl

from outsample.core.bars import ONLY_CLOSES, PRICES, each_symbol, symbol_edges
from outsample.data.adjusting import adjust
from outsample.data.columnwise import keep, sort
from outsample.data.limits import refuse_many_symbols
from outsample.data.oddities import note_oddities
from outsample.data.origin import Origin

_ROUNDING = 1e-9  # Adjusted prices miss their range by this much without being odd.
_FEW_STEPS = 10
_MOST_CONFLICTS = 0.4  # Two symbols read as one conflict in half of their rows.


def clean(rows: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """Takes `rows` over, and changes them in place."""
    _keep_priced(rows, origin)
    sort(rows)
    refuse_many_symbols(len(symbol_edges(rows)) - 1, origin)
    _keep_distinct(rows, origin)
    lowest, highest = pl.min_horizontal("open", "close"), pl.max_horizontal("open", "close")
    slack = pl.col("close").abs() * _ROUNDING
    counts = rows.lazy().select(
        outside=((lowest < pl.col("low") - slack) | (highest > pl.col("high") + slack)).sum(),
        negative=(pl.min_horizontal(PRICES) < 0).sum(),
    )
    outside, negative = counts.collect(engine="streaming").row(0)
    origin.count(outside, "bar", "Kept {} with an open or close outside the high and low.")
    origin.count(negative, "bar", "Kept {} with a negative price.")
    rows = adjust(rows, origin)
    note_oddities(rows, origin)
    return rows


def traded(bars: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """Drop, in place, the flat bars of no volume with which vendors fill empty periods."""
    volume, rule = pl.col("volume"), _idle("trades" in bars)
    idle = pl.concat([own.select(rule).to_series() for own in each_symbol(bars)], rechunk=True)
    still = (volume == 0).all(ignore_nulls=False) & (pl.col("high").max() == pl.col("low").min())
    if idle.all() or bars.select(still).item():
        raise origin.refusal(
            "has no trade at all: every bar has no volume and the same price. "
            "Give a period in which the market traded."
        )
    origin.count(keep(bars, ~idle), "bar", "Dropped {} in which nothing traded.")
    if (unknown := bars["volume"].null_count()) < bars.height:
        origin.count(unknown, "bar", "Took the missing volume of {} as 0.")
    return bars.with_columns(volume.fill_null(0.0))


def _idle(has_trades: bool) -> pl.Expr:
    """Of one symbol's bars."""
    volume = pl.col("volume")
    # A flat bar at a new price is a real one, such as a day with only a settlement.
    before = pl.col("close").shift()
    repeats = ((pl.col("close") - before).abs() <= before.abs() * _ROUNDING).fill_null(False)
    level = pl.col("high") == pl.col("low")
    flat = (volume == 0) & level & repeats
    # Currencies and indices move but report no volume at all, so there it tells nothing.
    telling = (volume.max() > 0) | (pl.col("high").max() == pl.col("low").min())
    idle = flat & telling
    if has_trades:  # Unless the vendor writes 0 for a count that it does not have.
        trades = pl.col("trades")
        idle |= (trades == 0) & level & (volume.fill_null(0) == 0) & (trades.max() > 0)
    return idle.fill_null(False)


def _keep_priced(rows: pl.DataFrame, origin: Origin) -> None:
    whole = rows.select(pl.all_horizontal(pl.col(PRICES).is_not_null())).to_series()
    origin.count(keep(rows, whole), "row", "Dropped {} with missing prices.")
    # Zero is a real price only in a market that also goes below it, or in a series that comes
    # within a few of its smallest steps of it, as interest rates do.
    lowest = pl.min_horizontal(PRICES)
    if rows.select((lowest == 0).any()).item():
        values = lowest.filter(lowest != 0).unique().sort()
        near = values.min() < _FEW_STEPS * values.diff().min().fill_null(values.min())
        rate = near & ONLY_CLOSES.all() & (pl.col("volume").sum() == 0)
        real = rows.select((lowest != 0) | ((lowest.min() < 0) | rate).over("symbol")).to_series()
        origin.count(keep(rows, real), "row", "Dropped {} with a price of zero.")
    possible = rows["high"] >= rows["low"]
    origin.count(keep(rows, possible), "row", "Dropped {} with a high below the low.")
    if rows.is_empty():
        raise origin.refusal("no row has an open, high, low and close. Fill in the prices.")


def _keep_distinct(rows: pl.DataFrame, origin: Origin) -> None:
    """Of the rows that share a time, keep the last: it is the vendor's correction."""
    differs = (pl.col(name).ne_missing(pl.col(name).shift(-1)) for name in ("symbol", "time"))
    last = rows.select(pl.any_horizontal(differs)).to_series().rechunk()
    if last.all():
        return
    shared = ~(last & last.shift(fill_value=True))
    different = int((~shared).sum()) + rows.filter(shared).n_unique()
    conflicts = different - int(last.sum())
    if conflicts > max(1, _MOST_CONFLICTS * different):
        raise origin.refusal(
            f"{conflicts:,} of {different:,} rows share a time with a different row, first at "
            f"{rows.filter(~last)['time'][0]}. If they are several symbols or times of day, "
            "name that column with `columns`, and check `symbol`."
        )
    origin.count(rows.height - different, "row", "Dropped {} that repeated another exactly.")
    origin.count(conflicts, "row", "Dropped {} that conflicted with a later one at the same time.")
    keep(rows, last)
