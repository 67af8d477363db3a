"""How long bars last, and so when each is known."""

import polars as pl

from outsample.core.bars import DAY, TIME, each_symbol
from outsample.core.durations import HOUR, MINUTE, format_duration
from outsample.data.origin import Origin

_START = pl.col("time").dt.epoch("us")
_STEP = _START.shift(-1) - _START


def with_ends(rows: pl.DataFrame, every: int | None, origin: Origin) -> pl.DataFrame:
    """Fill in `end` from each symbol's usual spacing. `every` serves when there is none."""
    symbols = list(each_symbol(rows))
    steps = [bars.select(_STEP).to_series().drop_nulls() for bars in symbols]
    ended = []
    for bars, own in zip(symbols, steps, strict=True):
        if bars["end"].has_nulls():
            length = _usual(own if len(own) else pl.concat(steps)) or every
            if length is None:
                raise origin.refusal("one bar does not show how long bars last. Set `every`.")
            _refuse_irregular(bars, own, length, origin)
            _refuse_close_stamps(bars, length, origin)
            end = (_START + pl.min_horizontal(_STEP, length)).cast(TIME)
            bars = bars.with_columns(pl.col("end").fill_null(end))
            if length < DAY:  # Longer bars are cut short by short months and daylight saving.
                origin.count((own < length).sum(), "bar", "Ended {} early, as the next began.")
        _refuse_overlaps(bars, origin)
        ended.append(bars)
    return pl.concat(ended, rechunk=True)


def _usual(steps: pl.Series) -> int | None:
    """The commonest step, and the shortest of those that tie."""
    if steps.is_empty():
        return None
    step = int(steps.mode().sort()[0])
    # Months get the longest length, so that none is taken as known before it is over.
    return 31 * DAY if 28 * DAY <= step <= 31 * DAY else step


def _refuse_irregular(bars: pl.DataFrame, steps: pl.Series, length: int, origin: Origin) -> None:
    if length < DAY and (steps % length != 0).sum() > len(steps) * 0.6:
        raise origin.refusal(
            f"the times of {bars['symbol'][0]} are not evenly spaced, so it is not clear when "
            "each bar is known. Add an `end` column."
        )


def _refuse_close_stamps(bars: pl.DataFrame, length: int, origin: Origin) -> None:
    """Sessions that run 09:35 to 15:00, not 09:30 to 14:55, are stamped by the close."""
    half_hour = 30 * MINUTE
    if length >= half_hour:
        return
    shifted = (_START % half_hour == 0) & ((_START + _STEP - length) % half_hour == 0)
    breaks = bars.select(shifted.filter(_STEP >= HOUR)).to_series()
    if breaks.sum() > max(1, len(breaks) / 2):
        raise origin.refusal(
            f"sessions start {format_duration(length)} late and end on the hour or half hour, so "
            "bars seem to be stamped by their close. Give each bar's start as `time` and its "
            "close as `end`."
        )


def _refuse_overlaps(bars: pl.DataFrame, origin: Origin) -> None:
    time, end = pl.col("time"), pl.col("end")
    wrong = bars.filter((end <= time) | (end > time.shift(-1)))
    if not wrong.is_empty():
        symbol, start, stop = wrong.select("symbol", time, end).row(0)
        raise origin.refusal(
            f"the {symbol} bar at {start} ends at {stop}. A bar must end after it starts and no "
            "later than the next starts: mend or remove the `end` column."
        )
