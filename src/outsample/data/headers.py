"""Which of a table's columns is which of ours."""

import re
from collections.abc import Mapping, Sequence

from outsample.core.bars import PRICES
from outsample.core.errors import suggest
from outsample.data.origin import Origin

# What pandas and spreadsheets call a column that had no name.
_UNNAMED = ("index", "indexlevel0", "unnamed0", "")

# Each of our columns, and its usual names as `_key` spells them, best first.
ALIASES = {
    "symbol": ("symbol", "ticker", "pair", "instrument", "asset", "assetid", "tscode", "code"),
    "time": (
        *("time", "opentime", "timeopen", "datetime", "timestamp", "gmttime", "date"),
        *("tradedate", "day", "unix", "ts", "t", *_UNNAMED),
    ),
    "date": ("date",),
    "end": ("end",),
    "open": ("open", "openprice", "o"),
    "high": ("high", "highprice", "h"),
    "low": ("low", "lowprice", "l"),
    "close": ("close", "closeprice", "closelast", "last", "c"),
    "adj_close": ("adjclose", "adjustedclose"),
    "volume": ("volume", "tickvol", "tickvolume", "vol", "basevolume", "v"),
    "vwap": ("vwap",),
    "trades": ("trades", "tradecount", "numberoftrades", "count"),
}
_REQUIRED = ("time", *PRICES)


def match_headers(
    headers: Sequence[str], chosen: Mapping[str, str], origin: Origin
) -> dict[str, str]:
    """Our name -> the table's name, for each of our columns that it has."""
    for theirs in chosen.values():
        if theirs not in headers:
            raise origin.refusal(
                f"`columns` names '{theirs}', which is not there. {suggest(theirs, headers)}"
            )
    found = dict(chosen)
    for ours, aliases in ALIASES.items():
        free = [header for header in headers if header not in found.values()]
        matches = [header for alias in aliases for header in free if _key(header) == alias]
        if matches:
            found.setdefault(ours, ours if ours in matches else matches[0])
    _refuse_missing(headers, found, origin)
    if {"homenotional", "foreignnotional"} <= set(map(_key, headers)) and "end" not in found:
        raise origin.refusal(
            "these are BitMEX candles, which are stamped by their close. Call the time column "
            "`end`, and add a `time` column with each bar's start."
        )
    return found


def other_columns(headers: Sequence[str], used: Sequence[str]) -> dict[str, str]:
    """Our name -> the table's name, for the rest. A name that we need gets `_file` added."""
    reserved = ALIASES.keys() - {"date"}
    return {
        f"{header}_file" if header in reserved else header: header
        for header in headers
        if header not in used and header.strip()
    }


def _key(header: str) -> str:
    return re.sub(r"[\s_<>./:-]", "", header.lower())


def _refuse_missing(headers: Sequence[str], found: Mapping[str, str], origin: Origin) -> None:
    missing = [name for name in _REQUIRED if name not in found]
    if not missing:
        return
    if set(PRICES) <= set(missing) and "price" in map(_key, headers):
        raise origin.refusal(
            "has one price to a row, like trades. Give bars, with open, high, low and close."
        )
    free = [header for header in headers if header not in found.values()]
    raise origin.refusal(
        f"has no '{missing[0]}' column. {suggest(missing[0], free or headers)} "
        f"Name it with `columns: {{{missing[0]}: NAME}}`, or give the file a comma-separated "
        f"header with {', '.join(_REQUIRED)}."
    )
