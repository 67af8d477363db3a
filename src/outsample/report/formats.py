"""Numbers and dates as a reader wants them. A missing value is a dash."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import polars as pl

from outsample.core.wording import counted

Format = Callable[[Any], str]

MISSING = "\N{EN DASH}"


def _format(spec: str, unit: str = "") -> Format:
    def show(value: float | None) -> str:
        if value is None:
            return MISSING
        return format(value, spec).replace("-", "\N{MINUS SIGN}") + unit

    return show


count = _format("z,.0f")
decimal = _format("z,.2f")
correlation = _format("z.3f")
precise = _format("z#.4g")
share = _format("z,.1%")
small_gain = _format("+z,.2%")
basis_points = _format("z,.1f", " bp")
seconds = _format(",.2f", " s")
multiple = _format(",.1f", "\N{MULTIPLICATION SIGN}")


def gain(value: Any) -> str:
    """A return. A leak can compound to one with too many digits to show."""
    if value is not None and value >= 1e5:
        return f"{100 * value:+.1e}%"
    return _format("+z,.1%")(value)


def price(value: Any) -> str:
    """An amount in the price's units, to five digits or, where it has more, whole."""
    return count(value) if value is not None and abs(value) >= 9999.95 else _format("z#,.5g")(value)


def p_value(value: Any) -> str:
    return "< 0.0001" if value is not None and value < 1e-4 else _format(".4f")(value)


def days(value: float | None) -> str:
    """A span given in days, in the largest unit that it fills twice."""
    if value is None:
        return MISSING
    if value == 0:
        return "0"
    for unit, per_day in (("days", 1), ("hours", 24), ("minutes", 1440)):
        if value * per_day >= 2:
            return f"{value * per_day:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{value * 86_400:.0f} s"


def holding(value: float | None) -> str:
    """A trade's length. Fills carry their bar's time, so one inside a bar measures nothing."""
    return "Within a bar" if value == 0 else days(value)


def date(value: datetime | str | None) -> str:
    """The day of a time, or of its ISO text."""
    return MISSING if value is None else str(value)[:10]


def clipped(column: str, longest: int = 24) -> pl.Expr:
    """Names short enough for a chart. The middle goes, since names often differ at the end."""
    name, half = pl.col(column), longest // 2
    short = name.str.head(half) + "…" + name.str.tail(half - 1)
    return pl.when(name.str.len_chars() > longest).then(short).otherwise(name)


def symbols(names: list[str]) -> str:
    """A few symbols by name, and more by their number."""
    return ", ".join(names) if len(names) <= 4 else counted(len(names), "symbol")


def shown(which: str, some: int, of: int, nouns: str) -> list[str]:
    """A remark such as "The first 12 of 50 features.", unless all are shown."""
    return [f"The {which} {some:,} of {of:,} {nouns}."] if some < of else []


def search(fold: int) -> str:
    """The name of a fold's tuning. The final fit's is stored as fold 0."""
    return f"Fold {fold}" if fold else "Final"
