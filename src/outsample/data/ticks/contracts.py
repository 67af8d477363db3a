"""Telling inverse contracts, whose size is money rather than the asset."""

import re

import polars as pl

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


def is_inverse(symbol: str, exchange: str, trades: pl.DataFrame) -> bool:
    """Whether the names say so, or else the notionals of some `trades`."""
    exchange = exchange.lower()
    return _notionals_are_inverse(trades) or any(
        exchange.startswith(name) and "spot" not in exchange and re.fullmatch(names, symbol.upper())
        for name, names in _INVERSE.items()
    )


def _notionals_are_inverse(trades: pl.DataFrame) -> bool:
    """One notional is size / price. BitMEX and Bybit disagree on which."""
    size, price = pl.col("size"), pl.col("price")
    for name in {"home", "foreign"} & set(trades.columns):
        per_unit = pl.col(name).cast(pl.Float64, strict=False) / size
        miss = (per_unit * price - 1).abs()
        # Near a price of 1, size and size * price come close as well.
        linear_miss = pl.min_horizontal((per_unit - 1).abs(), (per_unit / price - 1).abs())
        if trades.select(((miss < _ROUNDING) & (miss < linear_miss)).mean() > 0.5).item():
            return True
    return False
