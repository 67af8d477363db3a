"""Files of trades become bars: the stages in order."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile

import polars as pl

from outsample.core.durations import MINUTE
from outsample.data.moments import instant, stop
from outsample.data.numbers import Decimal
from outsample.data.origin import Origin
from outsample.data.paths import stem
from outsample.data.sessions import Sessions
from outsample.data.symbols import default_names, refuse_absent
from outsample.data.ticks import stamps
from outsample.data.ticks.building import event_bars, time_bars
from outsample.data.ticks.contracts import find_inverse
from outsample.data.ticks.dumps import Dump
from outsample.data.ticks.ordering import in_order
from outsample.data.ticks.parsing import LONGEST_GAP, STRAY, Parser
from outsample.data.ticks.sizes import EventSize, parse_size
from outsample.data.ticks.spool import Spool
from outsample.data.zones import header_zone

_IN_MEMORY = 160 << 20
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def read_trades(
    files: Sequence[Path],
    whole: Origin,
    *,
    every: str,
    symbols: tuple[str, ...] = (),
    timezone: str | None = None,
    dayfirst: bool | None = None,
    decimal: Decimal | None = None,
    columns: Mapping[str, str] | None = None,
    inverse: bool | None = None,
    start: date | None = None,
    end: date | None = None,
    sessions: Sessions | None = None,
) -> pl.DataFrame:
    """Bars with `vwap` and `trades`, from the trades between `start` and `end`.

    Given `sessions`, time bars last a minute at most, and are to be resampled by session.
    """
    size = parse_size(every)
    if sessions is not None and isinstance(size, int):
        size = math.gcd(size, MINUTE)
    names = default_names([stem(file) for file in files], symbols)
    dumps = [
        Dump.of(f, name, columns or {}, decimal, whole)
        for f, name in zip(files, names, strict=True)
    ]
    timezone = header_zone(dumps[0].found["time"], timezone, whole)
    heads = (stamps.stamp_cells(dump.head, dump.found) for dump in dumps)
    if dayfirst is None and any(map(stamps.year_comes_last, heads)):
        dayfirst = stamps.day_comes_first(chain(*(d.stamp_columns() for d in dumps)), whole)

    with SpooledTemporaryFile(1) as store:  # No file is made until it is written to.
        span = _span_in_ticks(start, end)
        parser = Parser(Spool(store, _IN_MEMORY), symbols, timezone, dayfirst, *span)
        try:
            parser.add(dumps)
        except OSError as error:
            raise whole.refusal(
                f"its trades do not fit in the temporary folder ({error.strerror}). Point TMPDIR "
                "at a larger disk, or choose fewer with `symbol`, `start` and `end`."
            ) from error
        for sentence, count in parser.counts.items():
            whole.count(count, "row", sentence)
        traded = _traded(parser, whole)
        inverses = traded if inverse else []
        if inverse is None:
            inverses = _inverses(parser.spool, traded, dumps)
        bars = pl.concat(_bars(parser.spool, s, size, s in inverses, whole) for s in traded)

    if inverses:
        whole.note(
            f"Took {', '.join(inverses[:5])}{' and others' if inverses[5:] else ''} as inverse, "
            "so volume is in contracts and VWAP is harmonic. Set `inverse` to false if not."
        )
    if inverses and sessions is not None and isinstance(size, int):
        # Resampling weighs each VWAP by this column, and so keeps it harmonic.
        per_coin = pl.when(pl.col("symbol").is_in(inverses)).then("vwap").otherwise(1)
        bars = bars.with_columns(base_volume=pl.col("volume") / per_coin)
    if bars.is_empty():
        raise whole.refusal(f"does not fill one bar of {every}. Give a smaller `every`.")
    whole.notes[:] = dict.fromkeys(whole.notes)  # Each chunk makes the same remarks.
    return bars


def _inverses(spool: Spool, symbols: Sequence[str], dumps: Sequence[Dump]) -> list[str]:
    """Each symbol is judged by the first file that holds it."""
    inverses: set[str] = set()
    for dump in dumps:
        if new := {symbol for symbol in symbols if spool.runs[symbol][0].origin is dump.origin}:
            inverses |= find_inverse(dump, new)
    return sorted(inverses)


def _span_in_ticks(start: date | None, end: date | None) -> tuple[int, int]:
    since, until = instant(start or date.min), stop(end or date.max)
    return (since - _EPOCH) // _MICROSECOND, (until - _EPOCH) // _MICROSECOND


def _traded(parser: Parser, whole: Origin) -> list[str]:
    """The symbols to make bars of, once it is sure that they have sound trades."""
    runs = parser.spool.runs
    for each in runs.values():
        each[:] = [run for run in each if run.pieces]
    traded = sorted(symbol for symbol in runs if runs[symbol])
    remedy = "Check the rows' prices and sizes, and `start` and `end`."
    if parser.present:
        refuse_absent(parser.wanted, parser.present, whole)
    for symbol in parser.wanted:
        if symbol not in traded:
            raise whole.refusal(f"has no trades of {symbol}. {remedy}")
    if not traded:
        raise whole.refusal(f"has no trades. {remedy}")
    _refuse_stray_pieces(parser.spool)
    return traded


def _refuse_stray_pieces(spool: Spool) -> None:
    """Parsing refuses a gap within a chunk. This finds one between chunks or files."""
    pieces = [(p, run.origin) for run in chain(*spool.runs.values()) for p in run.pieces]
    pieces.sort(key=lambda entry: entry[0].first)
    latest = pieces[0][0].last
    for place, (piece, _) in enumerate(pieces):
        if piece.first - latest > LONGEST_GAP:
            sides = pieces[:place], pieces[place:]
            stray, origin = min(sides, key=lambda side: sum(p.count for p, _ in side))[0]
            when = pl.Series([stray.first]).cast(pl.Datetime("us")).cast(pl.String).item()
            raise origin.refusal(f"the trade at {when} {STRAY}")
        latest = max(latest, piece.last)


def _bars(
    spool: Spool, symbol: str, size: EventSize | int, inverse: bool, whole: Origin
) -> pl.DataFrame:
    trades = in_order(spool, symbol, whole)
    if isinstance(size, EventSize):
        bars = event_bars(trades, size, inverse)
        if bars.is_empty():
            whole.note(f"Left out {symbol}, whose trades do not fill one bar.")
    else:
        bars = time_bars(trades, size, inverse)
    return bars.select(pl.lit(symbol).alias("symbol"), pl.all())
