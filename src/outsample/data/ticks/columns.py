"""Whether a table holds trades, and which of its columns is which."""

from collections.abc import Mapping, Sequence

import polars as pl

from outsample.core.bars import PRICES
from outsample.core.durations import MINUTE
from outsample.core.errors import InputError, suggest
from outsample.data.dtypes import unfit_columns
from outsample.data.names import ALIASES, called, key, keys
from outsample.data.origin import Origin
from outsample.data.ticks.stamps import stamp_cells, trade_times

# Each column of a trade, and its usual names as `key` spells them, best first.
TRADE_COLUMNS = {
    "symbol": (*ALIASES["symbol"], "instrumentname"),
    "time": (*keys("transact_time created_time 成交时间"), *ALIASES["time"]),
    "date": ALIASES["date"],
    "price": keys("price trade_price px 成交价 价格"),
    "size": keys("size qty quantity trade_volume volume vol amount sz 成交量"),
    "id": keys("trade_id agg_trade_id id tid"),
}
# These only tell what kind of contract was traded.
CLUES = {"exchange": ("exchange",), "home": ("homenotional",), "foreign": ("foreignnotional",)}
_REQUIRED = ("time", "price", "size")
_BARS_OR_BOOK = {*ALIASES["open"], *ALIASES["high"], *ALIASES["low"], "close", "issnapshot"}


def holds_trades(head: pl.DataFrame, columns: Mapping[str, str]) -> bool:
    """Whether rows are trades, rather than bars or a series of prices and volumes."""
    if columns.keys() & {"price", "size"}:
        return True
    found = _find(head.columns, columns)
    if columns.keys() & set(PRICES) or _BARS_OR_BOOK & set(map(key, head.columns)):
        return False
    if not all(found.get(name) in head.columns for name in _REQUIRED):
        return False
    if unfit_columns(head, found):
        return True  # Either reader refuses these.
    return not (key(found["size"]) in ("volume", "vol") and _is_periodic(head, found))


def trade_columns(
    headers: Sequence[str], chosen: Mapping[str, str], origin: Origin
) -> dict[str, str]:
    """Our name -> the table's name, for each column of a trade that it has."""
    found = _find(headers, chosen)
    for name in (*_REQUIRED, *found):
        if found.get(name) not in headers:
            wanted = found.get(name, name)
            raise origin.refusal(
                f"has no '{wanted}' column, which its trades need. {suggest(wanted, headers)} "
                f"Name it with `columns: {{{name}: NAME}}`."
            )
    return found


def _find(headers: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    found = {"size" if ours == "volume" else ours: theirs for ours, theirs in chosen.items()}
    keyed = {header: key(header) for header in headers}
    for ours, aliases in (TRADE_COLUMNS | CLUES).items():
        if free := [header for header in called(aliases, keyed) if header not in found.values()]:
            found.setdefault(ours, free[0])
    return found


def _is_periodic(head: pl.DataFrame, found: Mapping[str, str]) -> bool:
    """Whether the rows have dates alone, or whole minutes that no symbol repeats."""
    cells = stamp_cells(head, found)
    if not cells.cast(pl.String).str.contains(r":|\d{9}").any():
        return True
    try:
        times = trade_times(cells, None, Origin("")).dt.epoch("us")
    except InputError:  # The day or the month may come first, so go by the text.
        on_the_minute = ~cells.cast(pl.String).str.contains(r":\d\d:\d?[1-9]")
    else:
        on_the_minute = times % MINUTE == 0
    symbols = head.select(name for name in head.columns if name == found.get("symbol"))
    rows = pl.DataFrame([cells, *symbols]).drop_nulls()
    return on_the_minute.all() and not rows.is_duplicated().any()
