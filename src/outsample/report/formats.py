"""Numbers and dates as a reader wants them. A missing value is a dash."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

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
gain = _format("+z,.1%")
small_gain = _format("+z,.2%")
basis_points = _format("z,.1f", " bp")
seconds = _format(",.2f", " s")
multiple = _format(",.1f", "\N{MULTIPLICATION SIGN}")


def days(value: float | None) -> str:
    """A span given in days, in the largest unit that it fills twice."""
    if value is None:
        return MISSING
    for unit, per_day in (("days", 1), ("hours", 24), ("minutes", 1440)):
        if value * per_day >= 2:
            return f"{value * per_day:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{value * 86_400:.0f} s"


def date(value: datetime | str | None) -> str:
    """The day of a time, or of its ISO text."""
    return MISSING if value is None else str(value)[:10]


def symbols(names: list[str]) -> str:
    """A few symbols by name, and more by their number."""
    return ", ".join(names) if len(names) <= 4 else f"{len(names):,} symbols"
