"""Signs that the inputs are not those which the model was fitted to, carried on."""

from collections.abc import Iterator
from math import isclose

import polars as pl

from outsample.core.bars import each_symbol
from outsample.core.durations import SECOND
from outsample.core.wording import named
from outsample.study.predicting.newer import Studied
from outsample.study.schema import Plan
from outsample.study.summary import code_hashes, pauses

SAME_PRICE = 1e-4  # Sources round differently.


def doubts(plan: Plan, studied: Studied, bars: pl.DataFrame) -> Iterator[str]:
    holes, repriced = [], []
    for own in each_symbol(bars):
        symbol, waits = own["symbol"][0], pauses(own)
        if waits.max(initial=0) > studied.longest_pause * SECOND:
            start, stop = own["end"][int(waits.argmax())], own["time"][int(waits.argmax()) + 1]
            holes.append(f"{symbol} from {start:%F %R} to {stop:%F %R}")
        time, close = studied.lasts[symbol]
        for now in own["close"].filter(own["time"] == time):
            if not isclose(now, close, rel_tol=SAME_PRICE):
                repriced.append(f"{symbol} closed at {now:g} on {time:%F %R}, not {close:g}")
    if holes:
        yield (
            f"Bars seem to be missing, for longer than ever in the run's data: {named(holes)}. "
            "Features count bars, so do not act on this forecast until they are filled in."
        )
    if repriced:
        yield (
            f"These are not the run's prices: {named(repriced)}. Unless they were adjusted since, "
            "for a split or a dividend, the data is of another market."
        )
    if edited := [name for name, now in code_hashes(plan).items() if now != studied.code.get(name)]:
        yield (
            f"The file of the feature {named(edited)} has changed since the run. If its values "
            "have too, the model was fitted to something else: run the study again."
        )
