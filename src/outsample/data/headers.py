"""Which of a table's columns is which of ours."""

import re
from collections.abc import Mapping, Sequence

from outsample.core.bars import PRICES
from outsample.core.errors import suggest
from outsample.data.names import ALIASES, called, key
from outsample.data.origin import Origin

# Names with a word more: `Volume BTC`, `BTC Volume`, `1. open`, `AAPL.Close`.
_LOOSE = {
    "volume": r"(?i)vol(ume)?[ _.]?(?!.*(ma|avg|change|ratio|%))(from|\W*[a-z]{3,5}\W*)",
    "adj_close": r"(?i)(\d\. adjusted close|\S+\.adjusted)",
}
_PREFIXED = r"(?i)(\d[ab]?\. |(?!prev|pre_|adj|taker|quote)\S+[._]){}( \(.*\))?"
_KINDS = ("adj", "adjusted", "mid", "bid", "ask")  # Of whole bars, as in `BidOpen`, best first.


def find_headers(
    headers: Sequence[str], chosen: Mapping[str, str], origin: Origin
) -> dict[str, str]:
    """Our name -> the table's name, for each of our columns that it has."""
    for theirs in chosen.values():
        if theirs not in headers:
            raise origin.refusal(
                f"`columns` names '{theirs}', which is not there. {suggest(theirs, headers)}"
            )
    found = dict(chosen)
    keyed = {header: key(header) for header in headers}
    for ours, aliases in ALIASES.items():
        free = {header: name for header, name in keyed.items() if header not in found.values()}
        matches = called(aliases, free)
        if ours in (*PRICES, "volume"):
            prefixed = [header for header in free if re.fullmatch(_PREFIXED.format(ours), header)]
            matches += prefixed if len(prefixed) == 1 else []
        if ours in _LOOSE:
            matches += [header for header in free if re.fullmatch(_LOOSE[ours], header)]
        if matches:
            found.setdefault(ours, ours if ours in matches else matches[0])
    if "open" not in found and (bar := _bar_of_a_kind(keyed)):
        found = {ours: theirs for ours, theirs in found.items() if theirs not in bar.values()}
        return found | bar | dict(chosen)
    return found


def _bar_of_a_kind(keyed: Mapping[str, str]) -> dict[str, str] | None:
    for kind in _KINDS:
        bar = {
            price: header
            for header, name in keyed.items()
            for price in PRICES
            if name in (kind + price, price + kind, kind + price[0])
        }
        if len(bar) == len(PRICES):
            return bar
    return None


def other_columns(headers: Sequence[str], used: Sequence[str]) -> dict[str, str]:
    """Our name -> the table's name, for the rest. A name that we need gets `_file` added."""
    reserved = ALIASES.keys() - {"date"} | {"stamped_close", "_due", "_weight"}
    return {
        f"{header}_file" if header in reserved else header: header
        for header in headers
        if header not in used and header.strip()
    }


def refuse_missing(headers: Sequence[str], found: Mapping[str, str], origin: Origin) -> None:
    """A series needs a time and a close. A high or a low, known or likely, needs all four."""
    free = [header for header in headers if header not in found.values()]
    likely = all(
        any(re.fullmatch(rf"(?i)\D*{word}\D*", header) for header in free)
        for word in ("high", "low")
    )
    needed = PRICES if likely or found.keys() & {"high", "low"} else ("close",)
    missing = [name for name in ("time", *needed) if name not in found]
    if not missing:
        return
    if missing == ["time", "close"]:
        cause = "has no 'time' or 'close' column, so it does not look like a file of prices."
    else:
        cause = f"has no '{missing[0]}' column."
    if not all(header.isascii() for header in free):
        cause += " If its names look garbled here, save it as UTF-8."
    option = ", ".join(f"{name}: NAME" for name in missing)
    raise origin.refusal(
        f"{cause} {suggest(missing[0], free or headers)} Give the file a header that names "
        f"its columns, or set `columns: {{{option}}}`."
    )
