"""Naming the symbols of files that name none, and picking some."""

import re
from collections.abc import Sequence

import polars as pl

from outsample.core.errors import suggest
from outsample.data.origin import Origin

_YEAR = r"(?:19[7-9]|20[0-4])\d"
_DATE = re.compile(
    rf"[-_ ]?(?<!\d){_YEAR}(?:[-_]\d\d?(?![\da-zA-Z])){{1,2}}|(?:^|[-_ ]){_YEAR}[01]\d[0-3]\d(?!\d)"
    rf"|[-_ ]{_YEAR}(?:[01]\d|[-_]?Q\d)?(?![\da-zA-Z])| \(\d+\)$"
)
_VENDOR = re.compile(
    r"(?i)^(binance|bitmex|bybit|kraken|coinbase|bitstamp|okx|(py)?upbit|yahoo|yfinance|stooq|fred"
    r"|coinmarketcap|cryptodatadownload|eastmoney|tushare|nasdaq_com"
    r"|investing|tradingview|dukascopy|histdata|freqtrade|tardis|mt[45]|dat_(ascii|mt))[-_ ]"
)
_INTERVAL = re.compile(
    r"(?:[-_ ,]+(?:(?i:\d+(?:s|m|min|h|d|w|mo)|daily|weekly|hourly|(?:agg)?trades|ticks|futures|monthly)"
    r"|[MHDW](?:1|4|5|15|30)|d|1440|240|60))+$"
)
_TICKER = re.compile(r"[A-Z0-9^][A-Z0-9_.=#-]*|[a-zA-Z0-9]+")


def default_names(stems: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Each file's symbol, from its name, unless one name is wanted and no file has it.

    Files that differ only in their dates share a symbol. No other files do.
    """
    undated = [_DATE.sub("", stem).strip("-_ ") or "asset" for stem in stems]
    sources: dict[str, set[str]] = {}
    for name in undated:
        sources.setdefault(_ticker(name), set()).add(name)
    names = [_ticker(name) if len(sources[_ticker(name)]) == 1 else name for name in undated]
    names = [stem if stem in wanted else name for stem, name in zip(stems, names, strict=True)]
    if len(wanted) == 1 and wanted[0] not in names:
        return [wanted[0]] * len(stems)
    return names


def _ticker(name: str) -> str:
    bare = _INTERVAL.sub("", _VENDOR.sub("", name))
    return bare if _TICKER.fullmatch(bare) else name


def pick(bars: pl.DataFrame, wanted: Sequence[str], origin: Origin) -> pl.DataFrame:
    if not wanted:
        return bars
    present = bars["symbol"].unique().sort().to_list()
    for symbol in wanted:
        if symbol not in present:
            raise origin.refusal(f"has no symbol '{symbol}'. {suggest(symbol, present)}")
    return bars.filter(pl.col("symbol").is_in(wanted))
