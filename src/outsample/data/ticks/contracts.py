"""Telling inverse contracts, whose size is money rather than the asset."""

import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from outsample.data.ticks.columns import CLUES
from outsample.data.ticks.dumps import Dump
from outsample.data.ticks.stamps import is_bitmex

_EXPIRY = r"[FGHJKMNQUVXZ]\d\d"
# By how the exchange's name starts. Kraken's XBTUSD and Binance's BTCUSD are spot.
_INVERSE = {
    "": r"[A-Z0-9]+USD_(PERP|\d{6})|[A-Z0-9]+-USD-(SWAP|\d{6})",  # Binance COIN-M and OKX
    "bitmex": rf"XBT(USD|EUR|{_EXPIRY})",
    "bybit": rf"[A-Z]+USD({_EXPIRY})?",
    "cryptofacilities": r"[PF]I_\w+",
    "deribit": r"(BTC|ETH)-(PERPETUAL|\d+[A-Z]{3}\d\d)",
}
_ROUNDING = 0.01
_ENOUGH_TO_TELL = 100


def find_inverse(dump: Dump, symbols: set[str]) -> set[str]:
    """Those of a file's `symbols` that its notionals or its names show to be inverse."""
    usual = "bitmex" if is_bitmex(dump.head[dump.found["time"]]) else ""
    if not dump.found.keys() & CLUES:
        return {symbol for symbol in symbols if _is_named_inverse(symbol, usual)}
    return {
        symbol
        for symbol, trades in _samples(dump, symbols)
        if _is_named_inverse(symbol, str(trades["exchange"][0]) if "exchange" in trades else usual)
        or _notionals_are_inverse(trades)
    }


def _samples(dump: Dump, symbols: set[str]) -> Iterator[tuple[str, pl.DataFrame]]:
    """A few trades of each symbol. The file is read again only for those that its head lacks."""
    names = [name for name in ("symbol", "price", "size", *CLUES) if name in dump.found]
    for chunk in chain([dump.head], (chunk for chunk, _ in dump.chunks(names))):
        trades = (
            chunk.select(**{name: pl.col(dump.found[name]) for name in names})
            .with_columns(symbol=dump.symbols(chunk))
            .filter(pl.col("symbol").is_in(symbols))
        )
        for some in trades.partition_by("symbol"):
            symbol = some["symbol"][0]
            symbols = symbols - {symbol}
            yield symbol, some.head(_ENOUGH_TO_TELL)
        if not symbols:
            return


def _is_named_inverse(symbol: str, exchange: str) -> bool:
    exchange = exchange.lower()
    return "spot" not in exchange and any(
        exchange.startswith(name) and re.fullmatch(names, symbol.upper())
        for name, names in _INVERSE.items()
    )


def _notionals_are_inverse(trades: pl.DataFrame) -> bool:
    """One notional is size / price. BitMEX and Bybit disagree on which."""
    size, price = _number("size"), _number("price")
    for name in {"home", "foreign"} & set(trades.columns):
        per_unit = _number(name) / size
        miss = (per_unit * price - 1).abs()
        # Near a price of 1, size and size * price come close as well.
        linear_miss = pl.min_horizontal((per_unit - 1).abs(), (per_unit / price - 1).abs())
        if trades.select(((miss < _ROUNDING) & (miss < linear_miss)).mean() > 0.5).item():
            return True
    return False


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.String).cast(pl.Float64, strict=False)
