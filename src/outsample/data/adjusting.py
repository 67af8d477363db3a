"""Splits, dividends and futures rolls are taken out of earlier prices, each once.

A jump is the ratio by which an event alone moves the price from one bar to the next.
"""

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.bars import PRICES, each_symbol, floats
from outsample.data.origin import Origin

EVENTS = ("dividend", "split", "pre_close", "adj_factor")
_ROUNDING = 1e-3  # Rounded prices differ by this much with no event between them.


def scaled(rows: pl.DataFrame, scale: pl.Series, origin: Origin) -> pl.DataFrame:
    rows = rows.with_columns(pl.col(name) * scale for name in (*PRICES, "vwap") if name in rows)
    if not all(rows[name].is_finite().all() for name in PRICES):
        raise origin.refusal(
            "its prices leave the range of numbers once adjusted. "
            "Check the closes, and any adjusted closes, splits or dividends."
        )
    return rows


def adjust(rows: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """Scale sorted rows so that the last keeps its prices and every return is a holder's."""
    if not {*EVENTS, "contract"} & {*rows.columns}:
        return rows
    with np.errstate(all="ignore"):
        jumps = [_jumps(bars, origin) for bars in each_symbol(rows)]
        scale = np.concatenate([np.append(np.cumprod(each[::-1])[::-1], 1.0) for each in jumps])
    return scaled(rows, pl.Series(scale), origin).drop(EVENTS, strict=False)


def _jumps(bars: pl.DataFrame, origin: Origin) -> Floats:
    def given(name: str) -> Floats:
        return floats(bars[name]) if name in bars else np.full(bars.height, np.nan)

    symbol = bars["symbol"][0].replace("{", "{{").replace("}", "}}")  # Notes are templates.
    before = given("close")[:-1]
    gaps = _ratio(given("open")[1:] / before)
    jumps = _ratio(given("pre_close")[1:] / before)
    jumps[abs(jumps - 1) < _ROUNDING] = 1
    rolls = np.zeros(len(before), dtype=bool)
    if "contract" in bars:
        contract = bars["contract"].forward_fill()
        rolls = (contract != contract.shift()).fill_null(False).to_numpy()[1:]
    if np.isnan(given("pre_close")).all() or not _marks_events(jumps[~rolls]):
        split = _ratio(1 / given("split")[1:])
        factor = _ratio(given("adj_factor")[:-1] / given("adj_factor")[1:])
        listed = split * _ratio(1 - given("dividend")[1:] / (before * split))
        listed = np.where(factor != 1, factor, listed)
        jumps = _still_in_prices(listed, gaps, before)
        origin.count(
            ((listed != 1) & (jumps == 1)).sum(),
            "split or dividend date",
            f"The prices of {symbol} already allow for {{}}, and were left as they are.",
        )
    origin.count(
        (jumps[~rolls] != 1).sum(),
        "split or dividend date",
        f"Adjusted the earlier prices of {symbol} for {{}}.",
    )
    # The new contract's own previous close, where there is one, keeps the real overnight move.
    jumps = np.where(rolls & (jumps == 1), gaps, jumps)
    origin.count(
        (jumps[rolls] != 1).sum(),
        "contract roll",
        f"Scaled the earlier prices of {symbol} to take out the jump at {{}}.",
    )
    return jumps


def _ratio(values: Floats) -> Floats:
    return np.where(np.isfinite(values) & (values > 0), values, 1.0)


def _marks_events(jumps: Floats) -> bool:
    """A previous close also differs where rows are missing, but then often, and both ways."""
    events, rises = (jumps != 1).sum(), ((jumps > 1) & (jumps < 1.5)).sum()
    return bool(events <= max(1, len(jumps) / 10) and rises <= events / 5)


def _still_in_prices(listed: Floats, gaps: Floats, before: Floats) -> Floats:
    """The listed jumps that prices show. yfinance lists those that it has taken out, too."""
    size, gap = np.log(listed), np.log(gaps)
    large, small = abs(size) > 0.15, (size != 0) & (abs(size) <= 0.15)
    shown = large & (abs(gap - size) < abs(gap))
    if small.any():
        # One dividend hides in the noise, but together they may show how much of them prices fell.
        weight = (size[small] ** 2).sum()
        noise = gap[size == 0].std() if (size == 0).any() else 0.0
        if noise < 0.2 * np.sqrt(weight):
            shown[small] = (gap[small] @ size[small]) / weight > 0.5
        else:  # Prices as traded are whole cents, and adjusted ones are not.
            cents = before[small] * 100
            shown[small] = shown.any() or (abs(cents - cents.round()) < cents * 2e-7).mean() > 0.5
    return np.where(shown, listed, 1.0)
