"""Plotly figures as plain dicts, which cost nothing to import or validate."""

from html import escape
from typing import Any

import polars as pl

from outsample.report.blocks import Chart, Spec
from outsample.report.thinning import thin

BLUE, GREEN, RED, AMBER = "#2b5fb4", "#1d8262", "#c2483f", "#d9982f"
INK, GREY, PALE, GRID = "#1c2430", "#97a0ad", "#c5d3ea", "#edf0f3"

_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "zerolinecolor": "#c9cfd8",
    "title": {"standoff": 10, "font": {"size": 12}},
}
THEME: Spec = {
    "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "color": "#5b6675"},
    "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    "colorway": [BLUE, GREEN, AMBER, RED, "#7b5bb5", "#3a9cb5", GREY],
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}},
    "xaxis": _AXIS | {"showgrid": False, "zeroline": False},
    "yaxis": _AXIS | {"ticklabelstandoff": 6},
}
DATES: Spec = {"type": "date"}
PERCENT: Spec = {"tickformat": ",.2~%"}
PLAIN: Spec = {"exponentformat": "none"}  # or Plotly writes 0.0002 as 200µ
PRICE: Spec = PLAIN | {"zeroline": False}
LOGARITHMIC: Spec = {"type": "log", "minorloglabels": "complete", "title": {"text": "Log scale"}}
ROWS: Spec = {"autorange": "reversed", "showgrid": False, "zeroline": False}
COLOUR_KEY: Spec = {"thickness": 8, "outlinewidth": 0}
MOST_BREAKS = 200  # Plotly slows with each


def values(column: pl.Series) -> list[Any]:
    """A column as JSON that Plotly shows as it is."""
    if column.dtype == pl.Datetime:
        # As text, since Plotly would move a number into the reader's time zone.
        return column.dt.strftime("%F %T%.f").to_list()
    if column.dtype == pl.String:
        # Plotly reads tags in its labels.
        return [escape(text, quote=False) for text in column]
    if column.dtype.is_float():
        return column.set(~column.is_finite(), None).to_list()
    return column.to_list()


def trace(kind: str, frame: pl.DataFrame, x: str, y: str, **style: Any) -> Spec:
    """Column `y` against column `x`."""
    return {"type": kind, "x": values(frame[x]), "y": values(frame[y]), **style}


def line(
    frame: pl.DataFrame,
    x: str,
    y: str,
    colour: str | None,
    width: float = 1.6,
    dash: str = "solid",
    **style: Any,
) -> Spec:
    """A line of any length, thinned for drawing."""
    stroke = {"width": width, "dash": dash} | ({"color": colour} if colour else {})
    return trace("scatter", thin(frame, y), x, y, **{"mode": "lines", "line": stroke, **style})


def figure(traces: list[Spec], **layout: Any) -> Spec:
    """Traces and their layout, which overrides `THEME`."""
    return {"data": traces, "layout": layout}


def chart(traces: list[Spec], height: int = 300, **layout: Any) -> Chart:
    """A chart with one view."""
    return Chart({"": figure(traces, **layout)}, height)


def open_hours(times: pl.Series) -> Spec:
    """An axis of dates. Where the market is shut for most of it, those stretches are cut out."""
    time = pl.col("time")
    step, usual = time.shift(-1) - time, time.diff().median()
    shut = (
        pl.DataFrame({"time": times})
        .select(start=time + usual, end=time + step, long=step > 5 * usual)
        .filter("long")
    )
    starts, ends = shut["start"], shut["end"]
    if not 0 < shut.height <= MOST_BREAKS or (ends - starts).sum() < (times[-1] - times[0]) / 2:
        return DATES
    bounds = zip(values(starts), values(ends), strict=True)
    return DATES | {"rangebreaks": [{"bounds": pair} for pair in bounds]}


def whole(count: int) -> Spec:
    """An axis of `count` whole numbers. Plotly would put fractions between a few."""
    return {"dtick": 1} if count <= 10 else {}


def titled(text: str) -> Spec:
    """The title of an axis."""
    return {"title": {"text": text}}
