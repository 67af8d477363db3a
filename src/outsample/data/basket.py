"""Each symbol's weight in the basket becomes a column of its bars."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from outsample.core.bars import BASKET_WEIGHT, each_symbol, symbol_edges
from outsample.core.errors import suggest
from outsample.data.origin import Origin


def weighed(bars: pl.DataFrame, weights: Mapping[str, float], origin: Origin) -> pl.DataFrame:
    """With `weights`, or else the bars' own, checked. Symbols that have no bars do not count."""
    if not weights and BASKET_WEIGHT not in bars:
        return bars
    weights = weights or dict(_own_weight(own, origin) for own in each_symbol(bars))
    edges = symbol_edges(bars)
    symbols = bars["symbol"].gather(edges[:-1]).to_list()
    for symbol in symbols:
        if symbol not in weights:
            raise origin.refusal(
                f"`weights` has none for '{symbol}'. Give it one, or leave it out with `symbol`. "
                + suggest(symbol, weights)
            )
    values = np.array([weights[symbol] for symbol in symbols], dtype=np.float64)
    if not values.any():
        raise origin.refusal("every symbol has a weight of 0. Give `weights` with one above 0.")
    return bars.with_columns(pl.Series(BASKET_WEIGHT, values.repeat(np.diff(edges))))


def _own_weight(own: pl.DataFrame, origin: Origin) -> tuple[str, float]:
    symbol, values = own["symbol"][0], own[BASKET_WEIGHT].drop_nulls().unique()
    if len(values) != 1 or not values.dtype.is_numeric() or not 0 <= values[0] < np.inf:
        raise origin.refusal(
            f"column '{BASKET_WEIGHT}' must hold one number, 0 or more, in all rows of {symbol}. "
            "Mend it, or set `weights`."
        )
    return symbol, values[0]
