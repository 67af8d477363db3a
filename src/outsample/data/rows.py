"""One raw table becomes typed rows under our column names, still in its own order."""

from collections.abc import Mapping

import polars as pl

from outsample.core.bars import PRICES, TIME
from outsample.data.headers import match_headers, other_columns
from outsample.data.numbers import numbers_if_possible, read_numbers
from outsample.data.origin import Origin
from outsample.data.times import in_utc, is_clock, read_stamps

_NUMBERS = (*PRICES, "adj_close", "volume", "vwap", "trades")
_MOST_GLITCHES = 0.001  # Real files have the odd high below its low. More is a fault of the file.


def read_rows(
    table: pl.DataFrame,
    origin: Origin,
    *,
    columns: Mapping[str, str],
    timezone: str | None,
    dayfirst: bool | None,
) -> pl.DataFrame:
    """`symbol`, `end` and `volume` are null where the table has no such column."""
    found = match_headers(table.columns, columns, origin)
    if table.is_empty():
        raise origin.refusal("has no rows. Give a file with at least two bars.")
    cells = {ours: table[theirs] for ours, theirs in found.items()}
    if "date" in cells and is_clock(cells["time"]):
        day = cells["date"].dt.date() if cells["date"].dtype == pl.Datetime else cells["date"]
        cells["time"] = day.cast(pl.String) + " " + cells["time"].cast(pl.String)
    else:
        found.pop("date", None)

    rows = pl.DataFrame({n: read_numbers(cells[n], origin) for n in _NUMBERS if n in cells})
    priced = rows["close"].is_not_null()
    _refuse_impossible(rows, cells, origin)
    if "volume" not in cells:
        origin.note("There is no volume column, so volume is 0 throughout.")
        rows = rows.with_columns(volume=pl.lit(None, pl.Float64))
    if "adj_close" in cells:
        rows = _adjusted(rows, cells["adj_close"], origin)

    symbols = pl.repeat(None, table.height, dtype=pl.String, eager=True)
    if "symbol" in cells:
        symbols = cells["symbol"].cast(pl.String).str.strip_chars().replace("", None)
        origin.refuse_cells(symbols.is_null() & priced, symbols, "is no symbol. Fill it in.")
    times = _times(cells, symbols, timezone, dayfirst, origin)
    for name, column in times.items():
        origin.refuse_cells(column.is_null() & priced, cells[name], "is no time. Fill it in.")

    others = other_columns(table.columns, list(found.values()))
    return rows.with_columns(
        *(numbers_if_possible(table[theirs]).alias(ours) for ours, theirs in others.items()),
        symbol=symbols,
        time=times["time"],
        end=times.get("end", pl.lit(None, TIME)),
    )


def _times(
    cells: Mapping[str, pl.Series],
    symbols: pl.Series,
    timezone: str | None,
    dayfirst: bool | None,
    origin: Origin,
) -> dict[str, pl.Series]:
    stamps = {n: read_stamps(cells[n], dayfirst, origin) for n in ("time", "end") if n in cells}
    dates = {name: each.dates for name, each in stamps.items() if each.dates is not None}
    if len(dates) == len(stamps):  # A session's date is the same in every zone.
        return dates
    if stamps["time"].naive and timezone is None:
        origin.note("Times name no zone and were taken as UTC. Set `timezone` if they are not.")
    return {name: in_utc(each, symbols, timezone, origin) for name, each in stamps.items()}


def _refuse_impossible(rows: pl.DataFrame, cells: Mapping[str, pl.Series], origin: Origin) -> None:
    # A high of zero stands for a missing price, and is dropped later.
    swapped = (rows["high"] < rows["low"]) & (rows["high"] != 0)
    if swapped.sum() > rows.height * _MOST_GLITCHES:
        origin.refuse_cells(
            swapped,
            cells["high"],
            f"is below the low, as in {swapped.sum():,} of {rows.height:,} rows. Are high and low "
            f"swapped? Mend the rows, or set `columns: {{high: {cells['low'].name}, "
            f"low: {cells['high'].name}}}`.",
        )
    if "volume" in cells:
        origin.refuse_cells(rows["volume"] < 0, cells["volume"], "is below zero. Mend the row.")


def _adjusted(rows: pl.DataFrame, cells: pl.Series, origin: Origin) -> pl.DataFrame:
    """Scale the whole bar, so that splits and dividends count in every return."""
    factor = rows.select(pl.when(pl.col("close") != 0).then(pl.col("adj_close") / pl.col("close")))
    scale = factor.to_series()
    origin.refuse_cells(scale < 0, cells, "differs in sign from the close. Remove the column.")
    origin.count((scale != 1).sum(), "bar", "Adjusted the prices of {} by the adjusted close.")
    prices = [name for name in (*PRICES, "vwap") if name in rows]
    return rows.with_columns(pl.col(prices) * scale).drop("adj_close")
