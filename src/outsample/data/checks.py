"""Rows become sorted bars, one to a time, that really traded."""

import polars as pl

from outsample.core.bars import PRICES
from outsample.data.adjusting import adjust
from outsample.data.oddities import note_oddities
from outsample.data.origin import Origin

_ROUNDING = 1e-9  # Adjusted prices miss their range by this much without being odd.
_FEW_STEPS = 10
_MOST_CONFLICTS = 0.4  # Two symbols read as one conflict in half of their rows.


def clean(rows: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    rows = _priced(rows, origin)
    if not (rows["time"].is_sorted() and rows["symbol"].is_sorted()):
        rows = rows.sort("symbol", "time", maintain_order=True)
    rows = _distinct(rows, origin)
    lowest, highest = pl.min_horizontal("open", "close"), pl.max_horizontal("open", "close")
    slack = pl.col("close").abs() * _ROUNDING
    outside, negative = rows.select(
        outside=((lowest < pl.col("low") - slack) | (highest > pl.col("high") + slack)).sum(),
        negative=(pl.min_horizontal(PRICES) < 0).sum(),
    ).row(0)
    origin.count(outside, "bar", "Kept {} with an open or close outside the high and low.")
    origin.count(negative, "bar", "Kept {} with a negative price.")
    rows = adjust(rows, origin)
    note_oddities(rows, origin)
    return rows


def traded(bars: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """Drop the flat bars of no volume with which vendors fill empty periods."""
    volume = pl.col("volume")
    # A flat bar at a new price is a real one, such as a day with only a settlement.
    before = pl.col("close").shift().over("symbol")
    repeats = ((pl.col("close") - before).abs() <= before.abs() * _ROUNDING).fill_null(False)
    level = pl.col("high") == pl.col("low")
    flat = (volume == 0) & level & repeats
    # Currencies and indices move but report no volume at all, so there it tells nothing.
    telling = ((volume.max() > 0) | (pl.col("high").max() == pl.col("low").min())).over("symbol")
    idle = flat & telling
    if "trades" in bars:  # Unless the vendor writes 0 for a count that it does not have.
        idle |= (
            (pl.col("trades") == 0)
            & level
            & (volume.fill_null(0) == 0)
            & (pl.col("trades").max().over("symbol") > 0)
        )
    kept = bars.filter(~idle.fill_null(False))
    still = (volume == 0).all(ignore_nulls=False) & (pl.col("high").max() == pl.col("low").min())
    if kept.is_empty() or bars.select(still).item():
        raise origin.refusal(
            "has no trade at all: every bar has no volume and the same price. "
            "Give a period in which the market traded."
        )
    origin.count(bars.height - kept.height, "bar", "Dropped {} in which nothing traded.")
    if (unknown := kept["volume"].null_count()) < kept.height:
        origin.count(unknown, "bar", "Took the missing volume of {} as 0.")
    return kept.with_columns(volume.fill_null(0.0))


def _priced(rows: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    whole = rows.drop_nulls(PRICES)
    origin.count(rows.height - whole.height, "row", "Dropped {} with missing prices.")
    # Zero is a real price only in a market that also goes below it, or in a series that comes
    # within a few of its smallest steps of it, as interest rates do.
    lowest = pl.min_horizontal(PRICES)
    real = whole
    if whole.select((lowest == 0).any()).item():
        values = lowest.filter(lowest != 0).unique().sort()
        near = values.min() < _FEW_STEPS * values.diff().min().fill_null(values.min())
        rate = near & (pl.col("high") == pl.col("low")).all() & (pl.col("volume").sum() == 0)
        real = whole.filter((lowest != 0) | ((lowest.min() < 0) | rate).over("symbol"))
    origin.count(whole.height - real.height, "row", "Dropped {} with a price of zero.")
    kept = real.filter(pl.col("high") >= pl.col("low"))
    origin.count(real.height - kept.height, "row", "Dropped {} with a high below the low.")
    if kept.is_empty():
        raise origin.refusal("no row has an open, high, low and close. Fill in the prices.")
    return kept


def _distinct(rows: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """Of the rows that share a time, keep the last: it is the vendor's correction."""
    last = pl.any_horizontal(pl.col(n).ne_missing(pl.col(n).shift(-1)) for n in ("symbol", "time"))
    kept = rows.filter(last)
    if kept.height == rows.height:
        return rows
    different = rows.n_unique()
    conflicts = different - kept.height
    if conflicts > max(1, _MOST_CONFLICTS * different):
        raise origin.refusal(
            f"{conflicts:,} of {different:,} rows share a time with a different row, first at "
            f"{rows.filter(~last)['time'][0]}. If they are several symbols or times of day, "
            "name that column with `columns`, and check `symbol`."
        )
    origin.count(rows.height - different, "row", "Dropped {} that repeated another exactly.")
    origin.count(conflicts, "row", "Dropped {} that conflicted with a later one at the same time.")
    return kept
