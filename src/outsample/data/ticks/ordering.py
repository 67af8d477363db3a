"""One symbol's trades in the order that they happened, each once, whatever the files."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from outsample.core.arrays import Ints
from outsample.data.origin import Origin
from outsample.data.ticks.spool import Run, Spool, Trades

_SAME_TRADE = ("time", "price", "size")


def in_order(spool: Spool, symbol: str, whole: Origin) -> Iterator[Trades]:
    """Batches that never part trades with the same time."""
    runs = spool.runs[symbol]
    numbered = all(run.ids_agree for run in runs) and any(run.rises for run in runs)
    runs = sorted(runs, key=lambda run: _place(run, numbered))
    groups = _overlapping(runs)
    overlap = groups[-1] + 1 < len(runs)
    repeats = switches = latest = 0
    for trades, files in _merged(spool, runs, numbered):
        count = len(trades)
        if overlap:
            trades, files = _without_copies(trades, files, groups)
            # Copies agree, so one file leads until it ends. Different trades take turns.
            switches += int(np.count_nonzero(np.diff(files, prepend=latest)))
            latest = files[-1]
            if switches > 2 * len(runs):
                raise _mismatch(runs, groups, latest, symbol, whole)
        if numbered and (np.diff(trades["id"]) <= 0).any():
            trades = trades[_frame(trades).select(pl.struct("*").is_first_distinct()).to_series()]
        repeats += count - len(trades)
        yield trades
    origin = Origin(f"{whole.name}, {symbol}", whole.notes)
    origin.count(repeats, "trade", "Dropped {} that repeated another.")
    if not numbered:
        edges = sum(a.span[1] == b.span[0] for a, b in pairwise(runs))
        origin.count(edges, "timestamp", "Kept all trades at {} where two files meet.")


def _place(run: Run, numbered: bool) -> tuple[int, int, int, str]:
    """Names come last, and decide only between files that lie within one timestamp."""
    any_id = int(run.previous["id"][0]) if numbered and run.previous is not None else 0
    first, last = run.span
    return first, last, any_id if first == last else 0, run.origin.name


def _overlapping(runs: Sequence[Run]) -> Ints:
    """A number for each run, shared by those that overlap rather than just meet."""
    firsts, lasts = np.array([run.span for run in runs]).T
    return np.cumsum([0, *(firsts[1:] >= np.maximum.accumulate(lasts)[:-1])])


def _merged(spool: Spool, runs: Sequence[Run], numbered: bool) -> Iterator[tuple[Trades, Ints]]:
    """Trades by time, then file, then place in the file, with the number of each one's file."""
    usual = sum(run.rises for run in runs)  # For a file that is too short to show its order.
    queue = []
    for file, run in enumerate(runs):
        way = -1 if (run.rises or usual) < 0 else 1
        queue += [(piece.first, file, way * piece.offset, way, piece) for piece in run.pieces]
    queue.sort(key=lambda entry: entry[:3])
    limits = [*(entry[0] for entry in queue[1:]), np.iinfo(np.int64).max]

    held: dict[tuple[int, int], Trades] = {}
    for (_, file, place, way, piece), limit in zip(queue, limits, strict=True):
        trades = spool.load(piece)[::way]
        held[file, place] = trades[_by_time(trades)]
        # No piece still to come has a trade before the limit.
        ready, files = [], []
        for key in sorted(held):
            trades = held.pop(key)
            cut = np.searchsorted(trades["time"], limit)
            ready.append(trades[:cut])
            files.append(np.full(cut, key[0], np.int32))
            if cut < len(trades):
                held[key] = trades[cut:]
        batch, numbers = _joined(ready), np.concatenate(files)
        order = _by_time(batch)
        if numbered and (np.diff(batch["id"]) < 0).any():
            order = np.lexsort((batch["id"], numbers, batch["time"]))
        if len(batch):
            yield batch[order], numbers[order]


def _joined(parts: Sequence[Trades]) -> Trades:
    if len(parts) == 1:
        return parts[0]
    # As plain bytes, because NumPy copies records a field at a time.
    kind = parts[0].dtype
    return np.concatenate([part.view(f"V{kind.itemsize}") for part in parts]).view(kind)


def _by_time(trades: Trades) -> Ints | slice:
    times = trades["time"]
    return slice(None) if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")


def _frame(trades: Trades) -> pl.DataFrame:
    return pl.DataFrame({name: trades[name].copy() for name in (*_SAME_TRADE, "id")})


def _without_copies(trades: Trades, files: Ints, groups: Ints) -> tuple[Trades, Ints]:
    """Like trades at one time are real within a file, so match the nth to another file's nth."""
    if (files == files[0]).all():
        return trades, files
    rows = _frame(trades).with_columns(file=files, group=groups[files])
    nth = pl.int_range(pl.len()).over("file", *_SAME_TRADE)
    first = rows.select(pl.struct("group", *_SAME_TRADE, nth=nth).is_first_distinct())
    kept = first.to_series().to_numpy()
    return trades[kept], files[kept]


def _mismatch(
    runs: Sequence[Run], groups: Ints, file: int, symbol: str, whole: Origin
) -> Exception:
    names = [
        run.origin.name for run, group in zip(runs, groups, strict=True) if group == groups[file]
    ]
    return whole.refusal(
        f"{' and '.join(names[:2])} cover the same times with different trades of {symbol}. "
        "Keep one of them, or give them a symbol column that tells them apart."
    )
