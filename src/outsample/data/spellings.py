# ruff: noqa: RUF001 (other alphabets are meant)
"""Dates and clocks in words, or in a country's own style, are respelt in plain digits."""

import polars as pl

FIRST_YEAR = 1950  # Of the hundred that two digits can stand for.

# How each month's name begins in English, German, French, Spanish, Portuguese, Italian, Russian
# and Turkish.
_MONTHS = (
    "jan jän ene gen янв oca",
    "feb fév fev фев şub",
    "mar mär mrz мар",
    "apr avr abr апр nis",
    "may mai mag май мая",
    "jun juin giu июн haz",
    "jul juil lug июл tem",
    "aug aoû aou ago авг ağu",
    "sep set сен eyl",
    "oct okt out ott окт eki",
    "nov ноя kas",
    "dec dez déc dic дек ara",
)
_NUMBER = {name: str(n) for n, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = rf"(?P<month>{'|'.join(_NUMBER)})\p{{L}}*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er)?\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)(?: ?г\.?)?(?P<rest>,? .*)?$"
_GAP = r"(?: de |[-/, ]*)"
_WORDED = (
    rf"^{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
    rf"^{_MONTH}{_GAP}{_DAY}[-/, ]+{_YEAR}",
    rf"^(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}(?P<rest> .*)?$",
    rf"^(?P<day>){_MONTH}{_GAP}(?P<year>\d{{4}}|\d\d)(?P<rest>)$",
)
_OFFSETS = {"EST": "-05", "EDT": "-04", "CDT": "-05", "MST": "-07", "MDT": "-06", "PST": "-08"}
_OFFSETS |= {"PDT": "-07", "CET": "+01", "CEST": "+02", "KST": "+09", "JST": "+09", "HKT": "+08"}
_RESPELLINGS = (
    (r"\s+", " "),
    (r"^(\d\d\p{L}{3}\d{4}):", "$1 "),
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\(\p{L}[\p{L} ]*\)", ""),
    (r"^(\d+) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일] ?", "$1-$2-$3 "),
    (r"^(\d+)([-./]) ?(\d+)[-./] ?(\d+)\.?(?:[-,_D ]+|$)", "$1$2$3$2$4 "),
    (r"^(\d{4})(?:[-/M]|[年년] ?)(\d\d?)[月월]?$", "$1-$2-1"),
    (r"^(\d{8}|\S+[-./]\S+?)[T ](\d\d)(\d\d)(\d\d)(Z?)$", "$1 $2:$3:$4$5"),
    (r"^(\d{8}) (\d\d)(\d\d)(\d\d) ?(\d{3,7})$", "$1 $2:$3:$4.$5"),
    (r"^([\d./-]{6,}) (\d\d)(\d\d)$", "$1 $2:$3"),
    (r"(:\d\d:\d\d)[,:](\d+)", "$1.$2"),
    (r"(?:오전|上午|午前) ?([\d:.]+)", "$1 AM"),
    (r"(?:오후|下午|午後) ?([\d:.]+)", "$1 PM"),
    (r"(?i)[ -]?([ap])\.? ?m\b\.?", " ${1}M"),
    (r" (\d\d?) ([aApP]M)", " $1:00 $2"),
    (r"(?:GMT|UTC) ?([+-])(\d)$", "${1}0$2"),
    (r"(?:GMT|UTC) ?([+-])", "$1"),
    (r"GMT$", "UTC"),
)


def respelt(text: pl.Series) -> pl.Series:
    for pattern, plain in _RESPELLINGS:
        text = text.str.replace_all(pattern, plain)
    text = text.str.strip_chars().str.replace_many({f" {k}": v for k, v in _OFFSETS.items()})
    cell = pl.first()
    return text.to_frame().select(pl.coalesce(*map(_unworded, _WORDED), cell)).to_series()


def _unworded(pattern: str) -> pl.Expr:
    parts = pl.first().str.extract_groups(f"(?i){pattern}").struct
    year = parts["year"].cast(pl.Int32, strict=False)
    return pl.format(
        "{}-{}-{}{}",
        year + pl.when(year < FIRST_YEAR % 100).then(2000).when(year < 100).then(1900).otherwise(0),
        parts["month"].str.to_lowercase().replace(_NUMBER),
        parts["day"].replace("", "1"),
        parts["rest"].fill_null("").str.replace(r"^,?( at| -)?", ""),
    )
