"""One raw table becomes typed rows under our column names, still in its own order."""

from collections.abc import Mapping

import polars as pl

from outsample.core.bars import PRICES, TIME
from outsample.data.adjusting import EVENTS, scaled
from outsample.data.dtypes import refuse_unfit
from outsample.data.headers import find_headers, other_columns, refuse_missing
from outsample.data.names import COMMA_CLOSES, POINT_CLOSES, key
from outsample.data.numbers import (
    Decimal,
    decimal_mark,
    numbers_if_possible,
    read_numbers,
    refuse_ambiguous,
    without_blanks,
)
from outsample.data.origin import Origin
from outsample.data.symbols import label_column, tidy
from outsample.data.times import in_utc, read_stamps, with_clock
from outsample.data.vendors import find_vendor, true_closes
from outsample.data.wide import series_as_closes
from outsample.data.zones import header_zone

_NUMBERS = (*PRICES, "adj_close", "volume", "vwap", "trades", *EVENTS)
_MOST_GLITCHES = 0.001  # Real files have the odd high below its low. More is a fault of the file.


def read_rows(
    table: pl.DataFrame,
    origin: Origin,
    *,
    columns: Mapping[str, str],
    timezone: str | None,
    dayfirst: bool | None,
    decimal: Decimal | None = None,
) -> pl.DataFrame:
    """`symbol`, `end`, `volume` and `stamped_close` are null where the table does not tell.

    Columns of splits and dividends stay until `checks.clean`, which sees all of a symbol's rows.
    """
    found = find_headers(table.columns, columns, origin)
    if (series := series_as_closes(table, found)) is not None:
        table, found = series, find_headers(series.columns, columns, origin)
    if "close" not in found and "adj_close" in found and "open" not in found:
        found["close"] = found.pop("adj_close")
    refuse_missing(table.columns, found, origin)
    if table.is_empty():
        raise origin.refusal("has no rows. Give a file with at least two bars.")
    if "symbol" not in found and (name := label_column(table, found)):
        found["symbol"] = name
    refuse_unfit(table, found, origin)
    cells = {ours: table[theirs] for ours, theirs in found.items()}
    if "date" in cells and (joined := with_clock(cells["date"], cells["time"])) is not None:
        cells["time"] = joined
    else:
        found.pop("date", None)

    others = other_columns(table.columns, list(found.values()))
    decimal = decimal or _decimal(cells, [table[name] for name in others.values()], origin)
    rows = _prices(cells, decimal, origin)
    priced = rows["close"].is_not_null()
    if "symbol" in cells and not cells["symbol"].is_null().all():
        symbols = tidy(cells["symbol"], origin)
        origin.refuse_cells(symbols.is_null() & priced, symbols, "is no symbol. Fill it in.")
    else:
        symbols = pl.repeat(None, table.height, dtype=pl.String, eager=True)

    stamps = {n: read_stamps(cells[n], dayfirst, origin) for n in ("time", "end") if n in cells}
    vendor = find_vendor(table.columns, found, stamps["time"].times)
    # A session's date is the same in every zone.
    times = {name: each.dates for name, each in stamps.items() if each.dates is not None}
    if len(times) < len(stamps):
        zone = timezone
        for name in ("date", "time"):
            zone = header_zone(found.get(name, ""), zone, origin)
        if stamps["time"].naive and zone is None:
            zone = vendor.zone
            reason = f", as {vendor.name} writes them" if zone else ""
            origin.note(
                f"Times name no zone and were taken as {zone or 'UTC'}{reason}. "
                "Set `timezone` if they are not."
            )
        times = {name: in_utc(each, symbols, zone, origin) for name, each in stamps.items()}
    for name, column in times.items():
        origin.refuse_cells(column.is_null() & priced, cells[name], "is no time. Fill it in.")

    rows = rows.with_columns(
        *(numbers_if_possible(table[name], decimal).alias(ours) for ours, name in others.items()),
        symbol=symbols,
        time=times["time"],
        end=times.get("end", pl.lit(None, TIME)),
        stamped_close=pl.lit(vendor.stamped_close, pl.Boolean),
    )
    if vendor.stamped_close:
        rows = rows.with_columns(time=true_closes(rows["time"], vendor))
    return _with_contracts(rows, cells["contract"]) if "contract" in cells else rows


def _decimal(
    cells: Mapping[str, pl.Series], others: list[pl.Series], origin: Origin
) -> Decimal | None:
    """The file's decimal mark, from its numbers, or else from the language of its header."""
    close = cells["close"]
    if mark := decimal_mark(cells[n] for n in _NUMBERS if n in cells) or decimal_mark(others):
        return mark
    if close.dtype != pl.String or key(close.name) in POINT_CLOSES:
        return "."
    # 998 beside 1.002 is as telling as a German header.
    if key(close.name) in COMMA_CLOSES or close.str.contains(r"^[5-9]\d\d$").any():
        refuse_ambiguous(close, ".", origin)
    return "." if close.str.contains("$", literal=True).any() else None


def _prices(
    cells: Mapping[str, pl.Series], decimal: Decimal | None, origin: Origin
) -> pl.DataFrame:
    wanted = [n for n in _NUMBERS if n in cells and not (n in EVENTS and "adj_close" in cells)]
    rows = pl.DataFrame({n: _numbers(n, cells[n], decimal, origin) for n in wanted})
    if key(cells["close"].name) == "prc":  # CRSP marks a quote's midpoint with a minus sign.
        rows = rows.with_columns(pl.col(name).abs() for name in PRICES if name in rows)
    if "open" not in rows:
        origin.note("There is one price to a row, which stands for the open, high, low and close.")
        rows = rows.with_columns(open="close", high="close", low="close")
    elif "high" not in rows:
        origin.note("There is no high or low, so the open and close stand for them.")
        ends = ("open", "close")
        rows = rows.with_columns(high=pl.max_horizontal(ends), low=pl.min_horizontal(ends))
    _refuse_impossible(rows, cells, origin)
    if "volume" not in rows:
        origin.note("There is no volume column, so volume is 0 throughout.")
        rows = rows.with_columns(volume=pl.lit(None, pl.Float64))
    return _adjusted(rows, cells["adj_close"], origin) if "adj_close" in rows else rows


def _numbers(name: str, cells: pl.Series, decimal: Decimal | None, origin: Origin) -> pl.Series:
    if name == "vwap" and (cells.dtype == pl.String or cells.dtype.is_float()):
        # Some vendors divide by a volume of zero.
        endless = cells.cast(pl.Float64, strict=False).is_infinite()
        origin.count(endless.sum(), "row", "Left the infinite VWAP of {} empty.")
        cells = cells.set(endless.fill_null(False), None) if endless.any() else cells
    if name != "split" or cells.dtype != pl.String:
        return read_numbers(cells, origin, decimal)
    parts = cells.str.replace("/", ":").str.splitn(":", 2).struct.unnest()  # As in 3:2.
    new, old = (read_numbers(part.alias(cells.name), origin, decimal) for part in parts)
    return new / old.fill_null(1)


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
    if rows["adj_close"].is_null().all():
        return rows.drop("adj_close")
    factor = rows.select(pl.when(pl.col("close") != 0).then(pl.col("adj_close") / pl.col("close")))
    scale = factor.to_series()
    origin.refuse_cells(scale < 0, cells, "differs in sign from the close. Remove the column.")
    origin.count((scale != 1).sum(), "bar", "Adjusted the prices of {} by the adjusted close.")
    return scaled(rows, scale, origin).drop("adj_close")


def _with_contracts(rows: pl.DataFrame, cells: pl.Series) -> pl.DataFrame:
    """Contracts that follow each other are one symbol. Those that trade together are several."""
    rows = rows.with_columns(contract=without_blanks(cells))
    if rows.n_unique(["symbol", "time", "contract"]) > 1.2 * rows.n_unique(["symbol", "time"]):
        name = pl.concat_str("symbol", "contract", separator=" ", ignore_nulls=True)
        return rows.with_columns(symbol=name).drop("contract")
    return rows
