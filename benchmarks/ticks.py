"""Four million trades in daily BitMEX-shaped gzip files become minute bars."""

import gzip
import os
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
from polars.testing import assert_frame_equal

from benchmarks import Timing, best_time
from outsample import read_bars
from outsample.core.bars import DAY

DAYS, FIRST_DAY = 4, 18_262  # 2020-01-01
TICKS = ["MinusTick", "ZeroMinusTick", "ZeroPlusTick", "PlusTick"]


def write_day(folder: Path, day: int, trades: int) -> Path:
    """One day's dump. As in real ones, about two trades share each timestamp."""
    random = np.random.default_rng(day)
    orders = random.integers(0, DAY, trades // 2)
    times = pl.Series(np.sort(random.choice(orders, trades)) + (FIRST_DAY + day) * DAY)
    stamps = times.cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dD%H:%M:%S%.9f")
    price = 8000 + np.cumsum(random.choice([-0.5, 0, 0, 0, 0, 0.5], trades))
    size = np.ceil(random.lognormal(6, 2, trades)).astype(int)
    gross = size * np.round(1e8 / price).astype(int)
    digits = pl.Series(np.frombuffer(random.bytes(16 * trades).hex().encode(), "S32"))
    dump = pl.DataFrame(
        {
            "timestamp": stamps,
            "symbol": "XBTUSD",
            "side": pl.Series(["Buy", "Sell"])[random.integers(0, 2, trades)],
            "size": size,
            "price": price,
            "tickDirection": pl.Series(TICKS)[random.integers(0, 4, trades)],
            "trdMatchID": digits.cast(pl.String).str.replace(
                "(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"
            ),
            "grossValue": gross,
            "homeNotional": gross / 1e8,
            "foreignNotional": size,
        }
    )
    file = folder / f"{stamps[0][:10].replace('-', '')}.csv.gz"
    file.write_bytes(gzip.compress(dump.write_csv().encode(), compresslevel=4))
    return file


def run(quick: bool) -> list[Timing]:
    """At full size either way, since on small files a fixed cost would be measured."""
    with TemporaryDirectory() as folder, patch.dict(os.environ):
        files = [write_day(Path(folder), day, 1_000_000) for day in range(DAYS)]

        def cached():
            return read_bars(files, every="1m")

        def uncached():
            os.environ["OUTSAMPLE_CACHE"] = mkdtemp(dir=folder)
            return cached()

        def unpack():
            for file in files:
                with gzip.open(file) as stream:
                    while stream.read(1 << 20):
                        pass

        _check_agreement(uncached(), cached(), _with_pandas(files))
        first = best_time(uncached, 3)
        return [
            Timing("ticks", "pandas", first, best_time(lambda: _with_pandas(files), 2)),
            Timing("ticks", "gzip alone", first, best_time(unpack, 3)),
            Timing("ticks, cached", "the first read", best_time(cached), first),
        ]


def _with_pandas(files: list[Path]) -> pd.DataFrame:
    trades = pd.concat(map(pd.read_csv, files), ignore_index=True)
    times = pd.to_datetime(trades["timestamp"].str.replace("D", " "), utc=True)
    trades["coins"] = trades["size"] / trades["price"]
    minutes = trades.groupby(["symbol", times.dt.floor("1min")])
    sums = minutes[["size", "coins"]].sum()
    bars = minutes["price"].ohlc()
    return bars.assign(
        volume=sums["size"], vwap=sums["size"] / sums["coins"], trades=minutes.size()
    )


def _check_agreement(bars: pl.DataFrame, cached: pl.DataFrame, peer: pd.DataFrame) -> None:
    assert_frame_equal(bars, cached, check_exact=True)
    np.testing.assert_equal(bars["time"].to_list(), peer.index.get_level_values(1).to_list())
    np.testing.assert_allclose(bars[list(peer)].to_numpy(), peer.to_numpy(), rtol=1e-12)
