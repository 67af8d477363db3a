"""Naming the symbols of files that name none, and picking some."""

import re
from collections.abc import Mapping, Sequence, Set

import polars as pl

from outsample.core.errors import suggest
from outsample.data.columnwise import keep
from outsample.data.names import LABELS, key
from outsample.data.origin import Origin

_YEAR = r"(?:19[7-9]|20[0-4])\d"
_DATE = re.compile(
    rf"[-_ ]?(?<!\d){_YEAR}(?:[-_][0-3]\d(?![\da-zA-Z])){{1,2}}"
    rf"|(?:^|[-_ ]){_YEAR}[01]\d[0-3]\d(?!\d)"
    rf"|[-_ ]{_YEAR}(?:[01]\d|[-_]?Q\d)?(?![\da-zA-Z])"
)
_VENDOR = re.compile(
    r"(?i)^(binance|bitmex|bybit|kraken|coinbase|bitstamp|okx|(py)?upbit|yahoo|yfinance|stooq|fred"
    r"|coinmarketcap|cryptodatadownload|eastmoney|tushare|nasdaq_com|investing|tradingview"
    r"|dukascopy|histdata|freqtrade|tardis|mt[45]|dat_(ascii|mt))[-_ ]"
)
_INTERVAL = re.compile(
    r"(?:[-_ ,]+(?:(?i:\d+(?:s|m|min|h|d|w|mo)|hourly|daily|weekly|monthly|(?:agg)?trades|ticks"
    r"|futures)|[MHDW](?:1|4|5|15|30)|d|1440|240|60))+$"
)
_TICKER = re.compile(r"[A-Z0-9^][A-Z0-9_.=#-]*|[a-zA-Z0-9]+")


def default_names(stems: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Each file's symbol, from its name, unless one name is wanted and no file has it.

    Files that differ only in their dates share a symbol. No other files do.
    """
    undated = [_undated(stem) for stem in stems]
    sources: dict[str, set[str]] = {}
    for name in undated:
        sources.setdefault(_ticker(name), set()).add(name)
    names = [_ticker(name) if len(sources[_ticker(name)]) == 1 else name for name in undated]
    names = [stem if stem in wanted else name for stem, name in zip(stems, names, strict=True)]
    if len(wanted) == 1 and wanted[0] not in names:
        return [wanted[0]] * len(stems)
    return names


def _undated(stem: str) -> str:
    name = _DATE.sub("", stem).strip("-_ ") or "asset"
    # In `TYO_2002` or `SZ_200012` the digits are the ticker.
    return stem if name in ("TYO", "TSE", "TWSE", "HKEX", "HK", "SZ", "SH") else name


def _ticker(name: str) -> str:
    bare = _INTERVAL.sub("", _VENDOR.sub("", name))
    return bare if _TICKER.fullmatch(bare) else name


def label_column(table: pl.DataFrame, found: Mapping[str, str]) -> str | None:
    """A column such as `Name`, if it tells apart rows that share a time."""
    when = [found[name] for name in ("date", "time") if name in found]
    labels = (name for name in table.columns if key(name) in LABELS)
    return next((n for n in labels if table.n_unique([*when, n]) > table.n_unique(when)), None)


def tidy(cells: pl.Series, origin: Origin) -> pl.Series:
    """A column of symbols without padding, and a note on any that look like a slip of the pen."""
    cells = cells.cast(pl.String)
    written = cells.unique().drop_nulls().sort()
    names = written.str.normalize("NFKC").str.strip_chars().str.strip_chars("\0")
    names = names.str.strip_prefix("CRIX.UPBIT.").replace("", None)
    distinct = names.unique(maintain_order=True).drop_nulls()
    alike = distinct.filter(distinct.str.to_lowercase().str.strip_chars(".").is_duplicated())
    if len(alike):
        origin.note(f"Kept symbols apart that are almost the same: {', '.join(alike[:6])}.")
    return cells if names.equals(written) else cells.replace(written, names)


def pick(bars: pl.DataFrame, wanted: Sequence[str], origin: Origin) -> pl.DataFrame:
    """`bars`, from which the other symbols are removed in place."""
    if wanted:
        refuse_absent(wanted, set(bars["symbol"].unique()), origin)
        keep(bars, bars["symbol"].is_in(wanted))
    return bars


def refuse_absent(wanted: Sequence[str], present: Set[str], origin: Origin) -> None:
    for symbol in wanted:
        if symbol not in present:
            raise origin.refusal(f"has no symbol '{symbol}'. {suggest(symbol, sorted(present))}")
