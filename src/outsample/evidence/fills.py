"""Profit from prices that no order could have got."""

import numpy as np
import polars as pl

from outsample.core.arrays import Flags, Floats
from outsample.core.bars import ONLY_CLOSES, OPENING_FILL, change, each_symbol

TOO_SMOOTH = 0.4  # Real markets stay under half of this.


def is_smoothed(bars: pl.DataFrame) -> bool:
    """Whether each move largely repeats the last, as in Heikin-Ashi, averaged or filled prices."""
    close = pl.col("close")
    # A series of closes has no move within a bar: holding starts at the next close.
    held = (
        pl.when(ONLY_CLOSES.all())
        .then(change(close, close.shift(-1)))
        .otherwise(change(OPENING_FILL, close))
    )
    repeats = pl.corr(change(close.shift(), close), held.shift(-1), method="spearman")
    each = pl.concat(own.select(repeats=repeats, rows=pl.len()) for own in each_symbol(bars))
    each = each.fill_nan(None)
    # With the sampling error allowed for, so that one short symbol among many raises no doubt.
    return bool(
        each.select((pl.col("repeats") > TOO_SMOOTH + 2 / pl.col("rows").sqrt()).any()).item()
    )


def stale_bars(bars: pl.DataFrame) -> Flags:
    """The bars that only repeat the last close. Without volume, nothing shows that they traded."""
    close = pl.col("close")
    repeats = (pl.col("high") == pl.col("low")) & (close == close.shift())
    stale = repeats & (pl.col("volume") == 0) & (pl.col("symbol") == pl.col("symbol").shift())
    return bars.select(stale.fill_null(False)).to_series().to_numpy()


def gain_from_brackets(
    bars: pl.DataFrame, trades: pl.DataFrame, equity: pl.DataFrame, slippage: float
) -> Floats:
    """Each day's return from filling stops and targets at their own price, not at the bar's close.

    Where nothing can be foreseen the two are worth the same on average, unless prices jump past
    the stop, or the highs and lows are wrong. Then the backtest is being paid for nothing.
    """
    side = pl.when(pl.col("side") == "long").then(1).otherwise(-1)
    at_close = pl.col("close") - side * slippage * pl.col("close").abs()
    gains = (
        trades.filter(pl.col("exit_reason").is_in(["stop", "target"]))
        .join(bars, left_on=["symbol", "exit_time"], right_on=["symbol", "time"])
        .group_by(day=pl.col("exit_time").dt.date())
        .agg(gain=(side * pl.col("units") * (pl.col("exit_price") - at_close)).sum())
    )
    days = equity.group_by(day=pl.col("time").dt.date(), maintain_order=True).agg(
        first=pl.col("equity").first(), last=pl.col("equity").last()
    )
    before = pl.col("last").shift().fill_null(pl.col("first"))
    shares = days.join(gains, "day", how="left", maintain_order="left").select(
        pl.when(before > 0).then(pl.col("gain") / before).fill_null(0)
    )
    return np.asarray(shares.to_series())
