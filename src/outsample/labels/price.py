"""A label that is read as a price, and learned as a change."""

from typing import Annotated, Literal

import polars as pl
from pydantic import Field

from outsample.core.bars import change, floats
from outsample.core.errors import InputError
from outsample.core.prices import PricePath
from outsample.labels.base import SymbolLabel

FURTHEST = 1000  # A network may forecast every step up to the horizon.


class Price(SymbolLabel):
    """A later price. It is learned as the change from this close, since prices leave the range
    that a model was trained on."""

    kind: Literal["price"] = "price"
    of: Literal["close", "vwap"] = "close"
    """The price to forecast. A bar with no VWAP counts at its close."""
    horizon: Annotated[int, Field(gt=0, le=FURTHEST)] = 1
    """The price is that of the bar this many bars on."""

    def path(self, bars: pl.DataFrame) -> PricePath:
        price = bars.select(self._price(bars)).to_series()
        return PricePath(floats(bars["close"]), floats(price), self.horizon)

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        prices = bars.select("symbol", "end", "close", price=self._price(bars))
        return super()._of_bars(prices)

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        return bars.select(
            label=change(pl.col("close"), pl.col("price").shift(-self.horizon)),
            known_at=pl.col("end").shift(-self.horizon),
        )

    def _price(self, bars: pl.DataFrame) -> pl.Expr:
        given = bars.get_column(self.of, default=None)
        if given is None or not given.dtype.is_numeric() or not given.is_finite().any():
            raise InputError(
                "label.of is 'vwap', but the data has no VWAP. "
                "Give trades or bars with a vwap column, or set label.of to close."
            )
        price = pl.col(self.of).cast(pl.Float64)
        return pl.when(price.is_finite()).then(price).otherwise("close")
