"""Where a table starts among its first rows of text, and what its columns are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from outsample.core.bars import PRICES
from outsample.data.names import ALIASES, distinct, is_known, key
from outsample.data.numbers import decimal_mark, numbers_if_possible
from outsample.data.writing import unguarded

Row = Sequence[str]

TICKER_MARK = "\x1f"  # Joins a field to its ticker, until `wide.stacked` parts them.

_TIME = re.compile(
    r"\d{1,4}[-/.年년] ?\d{1,2}[-/.月월] ?\d{1,4}(?!\d).*|\d{8}[T ]+\d.*"
    r"|((19|20)\d\d[01]\d(\d\d)?|\d{9,19}|[1-7]\d{4})([.,]\d+)?|\d[.,]\d+[eE]\+?(09|1\d)"
    r"|(\w+,? )?(\d\d?\w{0,2}[-/. ]*(de )?[^\W\d]{3,9}|[^\W\d]{3,9}\.?[-/ ]\d\d?\w{0,2})"
    r"[-/., ]+(de )?\d\d.*|\d{4}[-/ ][^\W\d]{3,9}[-/ ]\d.*"
    r"|\d{4}[-/M年년] ?\d\d?[月월]?|[^\W\d]{3,9}[- ]\d{4}"
    r"|\d\d?[^\W\d]{3}\d\d(\d\d)?([ :].*)?"
)
_NUMBER = re.compile(r"\W{0,3}\d[\d.,' ]*([eE][-+]?\d+|\W{0,2}[KMB]?)")
_CLOCK = re.compile(r"\d\d?:\d\d.*")
_BAR = [*PRICES, "volume"]
_KLINE = [*_BAR, "close_time", "quote_volume", "count", "taker_buy_volume"]
_KLINE += ["taker_buy_quote_volume", "ignore"]
# What follows the time in a file with no header, by how many columns that is.
_AFTER_TIME = {1: ["close"], 2: ["price", "size"], 4: _BAR[:4], 5: _BAR, 11: _KLINE}
# Binance's trades and aggregate trades, by where the time is.
_BINANCE_TRADES = {
    4: ["id", "price", "size", "quote_size", "time", "is_buyer_maker", "is_best_match"],
    5: ["id", "price", "size", "first_id", "last_id", "time", "is_buyer_maker", "is_best_match"],
}


@dataclass(frozen=True)
class Layout:
    start: int
    """How many rows lie above the data."""
    names: list[str]
    time: int | None
    """The column that showed the first row to be data."""
    headed: bool = True

    def is_footer(self, row: Row) -> bool:
        """Whether a row at the end is blank, or words such as a total or a source."""
        if self.time is None or any(map(_TIME.fullmatch, row[self.time : self.time + 1])):
            return not any(row)
        first = next(filter(None, row), "")
        return not _NUMBER.fullmatch(first) and not _TIME.fullmatch(first)


def is_data(row: Row) -> bool:
    """Whether a row has a time and a number."""
    time = _time_column(row)
    return time is not None and any(_NUMBER.fullmatch(c) for n, c in enumerate(row) if n != time)


def known_names(row: Row) -> int:
    return sum(map(is_known, row))


def find_layout(rows: Sequence[Row]) -> Layout:
    """Titles come first, then any header rows, then data. Cells are already stripped."""
    best = max(range(len(rows)), key=lambda n: known_names(rows[n]))
    # A title can look like data, as in `Exported, 2024-01-31, 500`, but then a header follows.
    after = best + 1 if known_names(rows[best]) >= 3 and sum(map(is_data, rows[:best])) < 3 else 0
    first = next((n for n in range(after, len(rows)) if is_data(rows[n])), None)
    if first is None:
        return Layout(best + 1, distinct(list(map(unguarded, rows[best]))), None)
    body = [row for row in rows[first:] if is_data(row)]
    time, width = _time_column(body[0]) or 0, max(map(len, body))
    filled = max(_filled(row) for row in body)
    heads = [n for n in range(first) if _is_header(rows[n], filled, time)]
    if not heads:
        return Layout(first, _headerless(body, width), time, headed=False)
    head = max(reversed(heads), key=lambda n: known_names(rows[n][1:]))
    names = list(map(unguarded, rows[head]))
    if all(_filled(row) == len(names) + 1 for row in body) and key(names[0]) not in ALIASES["time"]:
        names.insert(0, "")  # R leaves out the header of its row names.
    if tickers := _ticker_row(rows, head, first):
        fields = map(unguarded, rows[head][1:])
        names = ["time", *map(TICKER_MARK.join, zip(fields, tickers[1:], strict=False))]
    elif head + 1 < first and not any(rows[head + 1][1:]) and key(names[0]) == "price":
        names[0] = "time"
    names += [""] * (width - len(names))
    names = distinct([name or _blank_name(n) for n, name in enumerate(names)])
    time = next((n for n, name in enumerate(names) if key(name) in ALIASES["date"]), time)
    # Rows with no values, such as holidays, belong to the data too.
    start = next(n for n in range(head + 1, first + 1) if n == first or _has_time(rows[n], time))
    # Where the dates are in a spelling not known here, they cannot tell data from a footer.
    timed = any(_TIME.fullmatch("".join(row[time : time + 1])) for row in body)
    return Layout(start, names, time if timed else None)


def _blank_name(place: int) -> str:
    """White space that differs from column to column, and stays short in a wide table."""
    return f"{place:b}".replace("1", " ").replace("0", "\t") if place else ""


def _has_time(row: Row, column: int) -> bool:
    """Whether a row below the header has digits where the time belongs, readable or not."""
    return re.search(r"\d\W*\d", "".join(row[column : column + 1])) is not None


def _time_column(row: Row) -> int | None:
    times = [n for n, cell in enumerate(row) if _TIME.fullmatch(cell)]
    # Five digits are more often an id or a price, so they count only where nothing else does.
    return min(times, key=lambda n: bool(re.fullmatch(r"\d{5,6}([.,]\d+)?", row[n])), default=None)


def _filled(row: Row) -> int:
    return max((n for n, cell in enumerate(row, 1) if cell), default=0)


def _is_header(row: Row, width: int, time: int) -> bool:
    if _TIME.fullmatch("".join(row[time : time + 1])):  # Data, with words such as N/A for values.
        return known_names(row) >= 2
    words = [cell for cell in row if re.search(r"[^\W\d]", cell) and not _TIME.fullmatch(cell)]
    return known_names(row) >= 2 or (len(row) >= width and len(words) > (width - 1) / 2)


def _ticker_row(rows: Sequence[Row], head: int, first: int) -> Row | None:
    """The second level of a header, as pandas writes yfinance's."""
    fields = rows[head][1 : _filled(rows[head])]
    for row in (rows[n][: _filled(rows[n])] for n in (head + 1, head - 1) if 0 <= n < first):
        whole = len(row) == len(fields) + 1 and all(row[1:])
        labelled = whole and key(row[0]) in ("ticker", "tickers", "symbol", "symbols")
        repeats = whole and len(set(fields)) < len(fields) == len(
            {*zip(fields, row[1:], strict=True)}
        )
        if labelled or repeats:
            return row
    return None


def _headerless(body: Sequence[Row], width: int) -> list[str]:
    """The names of a vendor's layout, or `column_1` and so on."""
    names = _vendor_names([row[: _filled(body[0])] for row in body])[:width]
    return [*names, *(f"column_{n + 1}" for n in range(len(names), width))]


def _vendor_names(body: Sequence[Row]) -> list[str]:
    row = body[0]
    for time, names in _BINANCE_TRADES.items():
        if "".join(row[time + 1 : time + 2]).lower() in ("true", "false"):
            return names
    lead = [] if _TIME.fullmatch(row[0]) else ["symbol"]
    clock = "".join(row[len(lead) + 1 : len(lead) + 2])
    dated = not re.fullmatch(r"\d{9,}.*", row[len(lead)])
    digits = dated and re.fullmatch(r"\d{4}|\d{6}", clock) and not _holds_bars(body, len(lead) + 1)
    separate = _CLOCK.fullmatch(clock) or (digits and len(row) > 5)
    lead += ["date", "time"] if separate else ["time"]
    count = len(row) - len(lead)
    if count > 2 and row[len(lead) + 2].lower() in ("b", "s", "buy", "sell"):
        return [*lead, "price", "size", "side"]
    if count > 2 and not _holds_bars(body, len(lead)):
        return lead
    if re.fullmatch(r"\d{8} \d{6}", row[0]) and count == 5:
        # HistData reports no volume. NinjaTrader's layout is the same, but stamped by the close.
        lead = ["time_est" if all(each[-1] == "0" for each in body) else "close_time"]
    if count == 6 and not dated and all(each[-1].isdigit() for each in body):  # Kraken.
        return [*lead, *_BAR, "trades"]
    if count == 7 and not dated and _holds_bars([[*r[:4], r[5]] for r in body if r[5:]], 1):
        return [*lead, *PRICES, "vwap", "volume", "trades"]  # Kraken's service.
    return lead + _AFTER_TIME.get(count, _BAR)


def _holds_bars(body: Sequence[Row], first: int) -> bool:
    """Whether the four columns from `first` behave as open, high, low and close."""
    rows = [row[first : first + 4] for row in body if len(row) >= first + 4]
    cells = pl.DataFrame(rows, schema=dict.fromkeys(PRICES, pl.String), orient="row")
    decimal = decimal_mark(cells) or "."
    prices = pl.DataFrame([numbers_if_possible(column, decimal) for column in cells])
    if not rows or pl.String in prices.dtypes:
        return False
    inside = pl.all_horizontal(pl.col("open", "close").is_between(pl.col("low"), pl.col("high")))
    return bool(prices.select(inside.sum()).item() >= 0.8 * prices.drop_nulls().height)
