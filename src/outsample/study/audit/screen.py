"""Screening columns whose making cannot be rerun, for knowing the future too well."""

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.bars import change, floats
from outsample.evidence.scores import correlation
from outsample.study.audit.leak import Leak

HORIZONS = (1, 2, 5, 10, 20, 60)
MOST_ROWS = 20_000
FEWEST_PERIODS = 8
# A rank correlation of 0.5 with the next day's return would be a Sharpe ratio of about 7.
BEYOND_MARKETS = 0.5
# On a short sample it must also lie this many standard errors above a merely superb forecast.
SUPERB, ERRORS = 0.3, 4


def screen(step: str, columns: pl.DataFrame, bars: pl.DataFrame, horizon: int) -> Leak | None:
    """The first column that ranks the coming returns better than any market allows."""
    stride = -(-bars.height // MOST_ROWS)
    horizons = sorted({*HORIZONS, horizon})
    close, next_open = pl.col("close"), pl.col("open").clip("low", "high").shift(-1)

    def ranked(frame: pl.DataFrame, views: list[pl.Expr]) -> list[Floats]:
        named = [view.over("symbol").alias(str(number)) for number, view in enumerate(views)]
        values = frame.select(named).gather_every(stride).fill_nan(None)
        return [floats(column) for column in values.select(pl.all().rank())]

    returns = [change(next_open, close.shift(-ahead)) for ahead in horizons]
    last_move, *futures = ranked(bars, [change(close.shift(), close), *returns])
    sample = bars.select("symbol", "time").gather_every(stride)
    moments = sample["time"].rank("dense").to_numpy()
    # Where prices bounce or cycle, an honest look at the last move already knows a good deal.
    limits = [min(BEYOND_MARKETS + _strength(last_move, future), 0.95) for future in futures]

    value = pl.col("value")
    # As it is; where it speaks at all; its changes; and as a price beside the close.
    views = [value, pl.when(value != 0).then(value), value.diff(), change(close, value)]
    for column in columns:
        findings = []
        for view in ranked(bars.select("symbol", "close", value=column.cast(pl.Float64)), views):
            for ahead, future, limit in zip(horizons, futures, limits, strict=True):
                if (strength := _strength(view, future)) > limit:
                    rows = np.flatnonzero(~np.isnan(view + future))
                    periods = len(np.unique(moments[rows] * stride // ahead))
                    if _surely_above(strength, limit - BEYOND_MARKETS + SUPERB, periods):
                        findings.append((strength, ahead, int(rows[moments[rows].argmin()])))
        if findings:
            strength, ahead, row = max(findings)
            cause = (
                f"has a rank correlation of {strength:.2f} with the return over the next "
                f"{ahead} bar(s), which no market allows. It was likely made from later prices: "
                "mend it, or set a delay."
            )
            symbol, time = sample.row(row)
            return Leak(step, column.name, symbol, time, cause)
    return None


def _strength(a: Floats, b: Floats) -> float:
    both = ~np.isnan(a + b)
    return abs(correlation(a[both], b[both]) or 0)


def _surely_above(strength: float, limit: float, periods: int) -> bool:
    """By Fisher's transform, counting overlapping returns once."""
    gap = np.arctanh(min(strength, 1 - 1e-9)) - np.arctanh(limit)
    return periods >= FEWEST_PERIODS and bool(gap * np.sqrt(periods - 3) > ERRORS)
