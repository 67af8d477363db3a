"""One symbol's ordered trades become bars."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.core.bars import TIME
from outsample.data.spacing import period_starts
from outsample.data.ticks.sizes import EventSize
from outsample.data.ticks.spool import Trades

_ROUNDING = 1e-12  # Ten trades of 0.1 fill a bar of 1.
_BAR = np.dtype(
    [(name, "i8") for name in ("key", "first", "last", "trades")]
    + [(name, "f8") for name in ("open", "high", "low", "close", "volume", "counter")]
)


def time_bars(batches: Iterable[Trades], length: int, inverse: bool) -> pl.DataFrame:
    """An empty period has no bar."""
    bars = _reduce(((batch, period_starts(batch["time"], length)) for batch in batches), inverse)
    return _laid_out(bars, pl.col("key"), pl.col("key") + length, inverse)


def event_bars(batches: Iterable[Trades], size: EventSize, inverse: bool) -> pl.DataFrame:
    """A bar ends with the timestamp that fills it. The last is dropped if it is not full."""
    from outsample.data.ticks.events import number_bars

    open_bar, held = 0, 0.0

    def numbered() -> Iterator[tuple[Trades, Ints]]:
        nonlocal open_bar, held
        for batch in batches:
            amounts = np.ones(len(batch)) if size.measure == "ticks" else batch["size"].copy()
            if size.measure == "dollars" and not inverse:
                amounts *= np.abs(batch["price"])
            full = size.amount * (1 - _ROUNDING)
            keys, open_bar, held = number_bars(batch["time"].copy(), amounts, full, open_bar, held)
            yield batch, keys

    bars = _reduce(numbered(), inverse)
    finished = bars.filter(pl.col("key") < open_bar)
    return _laid_out(finished, pl.col("first"), pl.col("last") + 1, inverse)


def _reduce(batches: Iterable[tuple[Trades, Ints]], inverse: bool) -> pl.DataFrame:
    """A row for each key. `counter` is what the size was traded for: money, or else coins."""
    done: list[Trades] = []
    for batch, keys in batches:
        price, size = batch["price"], batch["size"]
        is_first = np.diff(keys, prepend=keys[0] - 1) != 0
        firsts = np.flatnonzero(is_first)
        lasts = np.append(firsts[1:], len(keys)) - 1
        bars = np.empty(len(firsts), _BAR)
        bars["key"], bars["trades"] = keys[firsts], lasts - firsts + 1
        bars["first"], bars["last"] = batch["time"][firsts], batch["time"][lasts]
        bars["open"], bars["close"] = price[firsts], price[lasts]
        bars["high"] = np.maximum.reduceat(price, firsts)
        bars["low"] = np.minimum.reduceat(price, firsts)
        with np.errstate(over="ignore"):  # VWAP is kept within the bar's range.
            sums = {"volume": size.copy(), "counter": size / price if inverse else size * price}

        if done and done[-1]["key"][-1] == keys[0]:
            begun, bar, done[-1] = done[-1][-1], bars[0], done[-1][:-1]
            bar["first"], bar["open"] = begun["first"], begun["open"]
            bar["high"], bar["low"] = max(bar["high"], begun["high"]), min(bar["low"], begun["low"])
            bar["trades"] += begun["trades"]
            for name, values in sums.items():
                values[0] += begun[name]
        # `bincount` adds strictly in order, so not even rounding depends on where batches end.
        rows = np.cumsum(is_first) - 1
        for name, values in sums.items():
            bars[name] = np.bincount(rows, values)
        done.append(bars)
    return pl.DataFrame(np.concatenate(done))


def _laid_out(bars: pl.DataFrame, time: pl.Expr, end: pl.Expr, inverse: bool) -> pl.DataFrame:
    volume, counter = pl.col("volume"), pl.col("counter")
    vwap = volume / counter if inverse else counter / volume
    return bars.select(
        time.cast(TIME).alias("time"),
        end.cast(TIME).alias("end"),
        *("open", "high", "low", "close", "volume"),
        vwap=vwap.clip("low", "high"),  # Only rounding takes it outside.
        trades=pl.col("trades").cast(pl.Float64),
    )
