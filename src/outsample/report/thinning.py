"""Long tables cut down to what a screen can show, with their extremes kept."""

import numpy as np
import polars as pl

from outsample.core.bars import floats


def thin(frame: pl.DataFrame, column: str, stretches: int = 1000) -> pl.DataFrame:
    """The first and last rows, and those where `column` is lowest and highest in each stretch."""
    frame = frame.filter(pl.col(column).is_finite())
    if frame.height <= 2 * stretches:
        return frame
    length = -(-frame.height // stretches)
    # Padding repeats the last value, and a tie goes to the first, so padding is never chosen.
    values = np.pad(floats(frame[column]), (0, -frame.height % length), mode="edge")
    grid = values.reshape(-1, length)
    starts = np.arange(0, len(values), length)
    rows = [[0, frame.height - 1], starts + grid.argmin(axis=1), starts + grid.argmax(axis=1)]
    return frame[np.unique(np.concatenate(rows))]


def merge_candles(bars: pl.DataFrame, most: int) -> pl.DataFrame:
    """One symbol's bars, with neighbours merged until there are at most `most`."""
    length = -(-bars.height // most)
    return (
        bars.group_by(candle=pl.int_range(pl.len()) // length, maintain_order=True)
        .agg(
            pl.col("time", "open").first(),
            pl.col("high").max(),
            pl.col("low").min(),
            pl.col("close").last(),
        )
        .drop("candle")
    )
