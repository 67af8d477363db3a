"""Tables with columns for each symbol become long ones."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from outsample.core.bars import PRICES
from outsample.data.layouts import TICKER_MARK
from outsample.data.names import is_known, key, keys
from outsample.data.numbers import mostly_numbers

_TICKER = re.compile(r"\^?[A-Z0-9][A-Z0-9_.=/-]*")
_VALUES = keys("value values val rate level nav index 0 값 値 值 wert valeur valor")
_NOT_SERIES = keys("bid ask size qty amount weight id return returns")


def flat_name(levels: Sequence[object]) -> str:
    """A two-level name as the field and then the ticker, whichever level each is on."""
    parts = [str(level) for level in levels if level != ""]
    if len(parts) == 2 and _is_field(parts[1]) > _is_field(parts[0]):
        parts.reverse()
    return TICKER_MARK.join(parts)


def stored_name(name: str) -> str:
    """pandas stores a two-level name as the text `('Close', 'AAPL')`."""
    levels = re.fullmatch(r"\('(.*)', '(.*)'\)", name)
    return flat_name(levels.groups()) if levels else name


def _is_field(name: str) -> tuple[bool, bool]:
    return not name.isupper(), is_known(name)  # Tickers such as LOW and C are in capitals.


def stacked(table: pl.DataFrame) -> pl.DataFrame:
    """Columns that a two-level header named by field and ticker become rows with a symbol."""
    by_ticker: dict[str, dict[str, pl.Series]] = {}
    for name in table.columns:
        field, mark, ticker = name.partition(TICKER_MARK)
        if mark:
            by_ticker.setdefault(ticker, {})[field] = table[name]
    if not by_ticker:
        return table
    shared = {column.name: column for column in table if TICKER_MARK not in column.name}
    parts = [
        pl.DataFrame(shared | fields).with_columns(symbol=pl.lit(ticker))
        for ticker, fields in by_ticker.items()
    ]
    return pl.concat(parts, how="diagonal_relaxed")


def series_as_closes(table: pl.DataFrame, found: Mapping[str, str]) -> pl.DataFrame | None:
    """One column of values, or one for each ticker, as `close`. None if the table is not so."""
    if "time" not in found or found.keys() & {*PRICES, "adj_close"}:
        return None
    free = [column for column in table if column.name not in found.values() and column.name.strip()]
    values = [c.name for c in free if mostly_numbers(c.head(20))]
    if not values or any(key(name) in _NOT_SERIES for name in values):
        return None
    if any(re.search(r"(?i)[._ ](open|high|low)$", name) for name in values[1:]):
        return None
    if len(values) == 1 and ("symbol" in found or key(values[0]) in _VALUES):
        return table.rename({values[0]: "close"})
    if "symbol" in found or (len(values) > 1 and not all(map(_TICKER.fullmatch, values))):
        return None
    return stacked(table.rename({name: f"close{TICKER_MARK}{name}" for name in values}))
