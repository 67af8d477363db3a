"""Cells become numbers, however a country or a vendor writes them."""

import re
from collections.abc import Iterable
from typing import Literal

import polars as pl

from outsample.data.origin import Origin

Decimal = Literal[".", ","]

ENDLESS = 1e300  # Some feeds write the largest float for infinity, and sums of it overflow.

_BLANKS = r"(?i)^(|\.|[-\u2013\u2014]+|na|n\.a\.|#?n/a|nan|nat|none|null|nd|\\N|#[A-Z/0]+[!?])$"
_ORNAMENTS = (
    r"^(US|R|HK|NT|A|C)\$|^(USD|EUR|GBP|JPY|CHF|CNY|KRW)|(USD|EUR|GBP|JPY|CHF|CNY|KRW)$"
    r"|[\p{Sc}\s'\u2019%元円원]"
)
_POWERS = {"K": 3, "k": 3, "M": 6, "B": 9, "T": 12, "Mio.": 6, "Mrd.": 9}
_POWERS |= {"万": 4, "萬": 4, "亿": 8, "億": 8}
_SUFFIX = f"(?:{'|'.join(map(re.escape, _POWERS))})"
_OTHER: dict[Decimal, Decimal] = {".": ",", ",": "."}
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[%s]\d{3}$"


def without_blanks(column: pl.Series) -> pl.Series:
    """Trimmed text, with null for each way of writing that there is no value."""
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text.str.contains(_BLANKS).fill_null(False), None)


def decimal_mark(columns: Iterable[pl.Series]) -> Decimal | None:
    """The mark that most of a sample of cells prove, as `1,5` does and `1,500` does not."""
    samples = [c.gather_every(len(c) // 500 + 1) for c in columns if c.dtype == pl.String]
    return _proven(_bare(pl.concat(samples))) if samples else None


def read_numbers(column: pl.Series, origin: Origin, decimal: Decimal | None = None) -> pl.Series:
    """A column that must hold finite numbers, or blanks. `decimal` is the rest of the file's."""
    if not _may_hold_numbers(column):
        raise origin.refusal(f"column '{column.name}' holds {column.dtype}. Give it numbers.")
    numbers, unread = _parse(column, decimal)
    if unread.any() and decimal is None and _proven(_bare(column)) is None:
        refuse_ambiguous(column, ",", origin)
    origin.refuse_cells(
        unread | ~numbers.is_between(-ENDLESS, ENDLESS).fill_null(True),
        column,
        "is not a finite number. Write it like 1234.5, or leave the cell empty.",
    )
    return numbers


def refuse_ambiguous(column: pl.Series, mark: Decimal, origin: Origin) -> None:
    origin.refuse_cells(
        _bare(column).str.contains(_THOUSANDS % mark),
        column,
        f"could have '{mark}' for decimals or for thousands. Set `decimal` to '.' or ','.",
    )


def numbers_if_possible(column: pl.Series, decimal: Decimal | None = None) -> pl.Series:
    """The column as numbers if all of it parses, and otherwise as it is."""
    if not _may_hold_numbers(column) or _parse(column.head(20), decimal or ".")[1].any():
        return column
    numbers, unread = _parse(column, decimal)
    return column if unread.any() else numbers


def mostly_numbers(column: pl.Series) -> bool:
    """Whether the column is meant to hold numbers, though the odd cell may be spoilt."""
    if not _may_hold_numbers(column):
        return False
    numbers, unread = _parse(column, ",")
    return unread.sum() <= numbers.count()


def _may_hold_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean, pl.Null)


def _parse(column: pl.Series, decimal: Decimal | None) -> tuple[pl.Series, pl.Series]:
    """The numbers, and which cells held something else."""
    numbers = column.cast(pl.Float64, strict=False)
    # Clean columns skip the slow text pass.
    if column.dtype == pl.String and (decimal == "," or numbers.null_count() > column.null_count()):
        odd = column if decimal == "," else column.filter(numbers.is_null())
        if without_blanks(odd).is_null().all():
            return _without_nan(numbers), pl.repeat(False, len(column), eager=True)
        column = _bare(column)
        numbers = _from_text(column, _proven(column) or decimal)
    return _without_nan(numbers), numbers.is_null() & column.is_not_null()


def _without_nan(numbers: pl.Series) -> pl.Series:
    return numbers.fill_nan(None) if numbers.is_nan().any() else numbers  # Filling copies.


def _bare(column: pl.Series) -> pl.Series:
    """Without currency signs and spaces, and with a plain minus in front."""
    text = without_blanks(column).str.normalize("NFKC")
    text = text.str.replace_all(_ORNAMENTS, "").str.replace("\u2212", "-")
    return text.str.replace(r"^\((.+)\)$|^([\d.,]+)-$", "-$1$2")


def _well_formed(decimal: Decimal) -> str:
    group = f"[{_OTHER[decimal]}]"
    grouped = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return rf"^[-+]?(\d*|{grouped})([{decimal}]\d*)?([eE][-+]?\d+|{_SUFFIX})?$"


def _proven(text: pl.Series) -> Decimal | None:
    point, comma = (text.str.contains(_well_formed(mark)) for mark in _OTHER)
    lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
    return None if lead == 0 else "." if lead > 0 else ","


def _from_text(text: pl.Series, decimal: Decimal | None) -> pl.Series:
    if decimal is not None:
        text = text.set(~text.str.contains(_well_formed(decimal)).fill_null(True), None)
        text = text.str.replace_all(_OTHER[decimal], "", literal=True).str.replace(",", ".")
    powers = {suffix: f"e{power}" for suffix, power in _POWERS.items()}
    longest_first = dict(sorted(powers.items(), key=lambda pair: -len(pair[0])))
    return text.str.replace_many(longest_first, leftmost=True).cast(pl.Float64, strict=False)
