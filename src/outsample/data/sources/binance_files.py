"""What is inside a Binance dump."""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path

import polars as pl

from outsample.core.bars import PRICES, TIME
from outsample.core.durations import parse_duration
from outsample.data.archives import blocks
from outsample.data.origin import Origin

_FLOATS = (*PRICES, "volume", "quote_volume", "taker_buy_volume")
_CANDLE = dict(zip(_FLOATS, (1, 2, 3, 4, 5, 7, 9), strict=True)) | {"time": 0, "trades": 8}

# Spot stamps went from 13 digits to 16 in 2025.
_stamp = pl.col("time").cast(pl.Int64)
_TIME = pl.when(_stamp < 10**14).then(_stamp * 1000).otherwise(_stamp).cast(TIME).alias("time")


def candles(dump: Path, name: str, symbol: str, interval: str, *, inverse: bool) -> pl.DataFrame:
    """The candles in order, with their VWAP where the file gives it."""
    # An inverse contract's "quote" volume is in coins, and its size is not in the file.
    vwap = pl.when(pl.col("volume") > 0).then(pl.col("quote_volume") / pl.col("volume"))
    empty = pl.DataFrame(schema=dict.fromkeys(_CANDLE, pl.Float64))
    return (
        pl.concat([empty, *_numbers(dump, name, _CANDLE)])
        .select(
            pl.lit(symbol).alias("symbol"),
            _TIME,
            (_TIME + pl.duration(microseconds=parse_duration(interval))).alias("end"),
            *PRICES,
            "volume",
            *([] if inverse else [vwap.alias("vwap")]),
            pl.col("trades").cast(pl.Int64),
            pl.col("quote_volume").alias("base_volume" if inverse else "quote_volume"),
            "taker_buy_volume",
        )
        .sort("time", maintain_order=True)
    )


def trade_days(dump: Path, name: str, *, aggregated: bool) -> set[date]:
    """The days that have trades. Monthly files sometimes leave one out."""
    parts = _numbers(dump, name, {"time": 5 if aggregated else 4})
    return {day for part in parts for day in part.select(_TIME.dt.date().unique()).to_series()}


def _numbers(dump: Path, name: str, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
    """Some columns, a block at a time. Float64 holds microseconds exactly until the year 2255."""
    origin, order = Origin(name), sorted(places, key=places.__getitem__)
    for number, lines in enumerate(_whole_lines(blocks(dump, origin))):
        if number == 0 and lines[:1].isalpha():  # Only later futures files have a header.
            lines = lines.partition(b"\n")[2]
        if lines.strip():
            try:
                columns = [places[each] for each in order]
                cells = pl.read_csv(lines, has_header=False, columns=columns, infer_schema=False)
                cells.columns = order
                yield cells.select(*places).cast(pl.Float64).drop_nulls("time")
            except pl.exceptions.PolarsError:
                raise origin.refusal(
                    "is not in Binance's layout. Check any `url`, or choose other dates."
                ) from None


def _whole_lines(parts: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for part in parts:
        lines, newline, rest = (rest + part).rpartition(b"\n")
        if newline:
            yield lines
    yield rest
