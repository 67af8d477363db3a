"""JSON, as exchanges and libraries save it, becomes a table."""

import json
from typing import Any

import polars as pl

from outsample.data.layouts import find_layout
from outsample.data.names import distinct, is_known
from outsample.data.origin import Origin

_UNKNOWN = "holds no list of bars. Give a list of records or of rows, or save the table as CSV."


def json_table(text: bytes, origin: Origin) -> pl.DataFrame:
    """Records, rows or columns, at any depth, in one document or one to a line."""
    rest, documents, place = text.decode(errors="replace").strip(), [], 0
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    try:
        while place < len(rest):
            document, place = decoder.raw_decode(rest, place)
            documents.append(document)
            while rest[place : place + 1].isspace():
                place += 1
        table = _table(documents[0] if len(documents) == 1 else documents)
    except (json.JSONDecodeError, RecursionError) as error:
        raise origin.refusal(f"is not whole JSON ({error}). Save or download it again.") from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise origin.refusal(_UNKNOWN) from error
    if table is None:
        raise origin.refusal(_UNKNOWN)
    return table


def _table(node: Any) -> pl.DataFrame | None:
    if isinstance(node, list) and node:
        if all(isinstance(row, dict) for row in node):
            return _records(node) if node[1:] else _table(node[0])
        if all(isinstance(row, list) and row for row in node):
            if isinstance(node[0][0], list | dict):  # Pages.
                return _table([row for page in node for row in page])
            layout = find_layout([[_text(cell) or "" for cell in row] for row in node[:200]])
            return _records(
                [dict(zip(layout.names, r, strict=False)) for r in node[layout.start :]]
            )
    if not isinstance(node, dict) or not node:
        return None
    if "indicators" in node and "meta" in node:
        return _yahoo_chart(node)
    if "columns" in node and "data" in node:  # pandas, split.
        table = _records([dict(zip(node["columns"], row, strict=True)) for row in node["data"]])
        return table.with_columns(_columns({"index": node["index"]}) if "index" in node else [])
    if sum(is_known(name) for name, value in node.items() if isinstance(value, list | dict)) >= 2:
        if lists := {name: value for name, value in node.items() if isinstance(value, list)}:
            return _columns(lists)
        index = next(iter(node.values()))
        return _records([{"index": i} | {n: c.get(i) for n, c in node.items()} for i in index])
    if all(isinstance(row, dict) and name[:1].isdigit() for name, row in node.items()):
        return _records([{"index": name} | row for name, row in node.items()])
    inner = {name: part for name, value in node.items() if (part := _table(value)) is not None}
    if len(inner) > 1 and len({tuple(table.columns) for table in inner.values()}) == 1:
        # One list to a symbol.
        return pl.concat(t.with_columns(symbol=pl.lit(name)) for name, t in inner.items())
    return max(inner.values(), key=lambda part: sum(map(is_known, part.columns)), default=None)


def _records(rows: list[dict[str, Any]]) -> pl.DataFrame:
    names = dict.fromkeys(name for row in rows for name in row)
    return _columns({name: [row.get(name) for row in rows] for name in names})


def _columns(columns: dict[str, list[Any]]) -> pl.DataFrame:
    cells = ([_text(cell) for cell in column] for column in columns.values())
    names = distinct(list(columns))
    return pl.DataFrame(dict(zip(names, cells, strict=True)), dict.fromkeys(names, pl.String))


def _text(cell: Any) -> str | None:
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell)


def _yahoo_chart(chart: dict[str, Any]) -> pl.DataFrame:
    meta, indicators = chart["meta"], chart["indicators"]
    columns = indicators["quote"][0] | indicators.get("adjclose", [{}])[0]
    time = pl.Series(chart["timestamp"]).cast(pl.Int64) * 10**6
    time = time.cast(pl.Datetime("us", "UTC"))
    if not meta["dataGranularity"].endswith(("m", "h")):  # Days are stamped by the local open.
        time = time.dt.convert_time_zone(meta["exchangeTimezoneName"]).dt.date()
    return _columns(columns).with_columns(time=time, symbol=pl.lit(meta["symbol"]))
