"""Labels from how a trade with a target, a stop and a time limit would end."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, PositiveFloat, model_validator

from outsample.core.arrays import Floats
from outsample.core.bars import OPENING_FILL, PRICES, change, floats
from outsample.core.columns import numeric_column
from outsample.labels.base import LONGEST, Length, SignLabel, last_rows_held

STILL = 1e-9  # A deviation of returns that is this small is rounding error.


class TripleBarrier(SignLabel):
    """1 if a trade from the next open reaches its target first, -1 if its stop, and else 0.

    A barrier that is not given mirrors the other. With neither, both are one sigma away. The
    output also has the trade's `return`, before costs.
    """

    kind: Literal["triple_barrier"] = "triple_barrier"
    horizon: Length = 10
    """The time limit: the trade ends at the close this many bars on."""
    take_profit: PositiveFloat | None = None
    """A fixed target, as a fraction of the entry price."""
    stop_loss: float | None = Field(None, gt=0, lt=1)
    """A fixed stop, as a fraction of the entry price."""
    target_sigmas: PositiveFloat | None = None
    """A target in sigmas: the deviation of recent returns, times the root of `horizon`."""
    stop_sigmas: PositiveFloat | None = None
    """A stop in sigmas."""
    window: int = Field(50, ge=2, le=LONGEST)
    """How many returns, up to the row's own, a sigma is measured on."""
    at_limit: Literal["zero", "sign"] | None = None
    """The label at the time limit: 0, or the return's sign. By default, the sign with a `side`."""
    side: str | None = Field(None, min_length=1)
    """A column or feature whose sign is the trade's side. The label is 1 if it paid, else 0."""

    @model_validator(mode="after")
    def _check_barriers(self) -> Self:
        for fixed, scaled in (("take_profit", "target_sigmas"), ("stop_loss", "stop_sigmas")):
            if getattr(self, fixed) and getattr(self, scaled):
                raise ValueError(f"{fixed} and {scaled} set the same barrier. Remove one.")
        return self

    @property
    def classes(self) -> tuple[int, ...]:
        return (0, 1) if self.side else super().classes

    @property
    def follows(self) -> str | None:
        return self.side

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        from outsample.labels.loops import first_touches

        sides = np.ones(bars.height)
        if self.side:
            sides = np.sign(floats(numeric_column(bars, self.side)))
        targets, stops = self._distances(bars)
        prices = bars.select(OPENING_FILL, *PRICES[1:]).to_numpy(order="c")
        trades = np.nan_to_num(np.where(np.isnan(targets + stops), 0, sides))
        limits = last_rows_held(bars, self.horizon)
        signs, returns, last = first_touches(prices, trades, targets, stops, limits)
        if self.at_limit == "sign" or (self.side and not self.at_limit):
            signs = np.where(signs == 0, np.sign(returns), signs)
        table = self._table(bars, signs, last, **{"return": returns})
        # The side is there on rows with no label too, since the last ones are still traded.
        return table.with_columns(side=pl.Series(sides, nan_to_null=True)) if self.side else table

    def _distances(self, bars: pl.DataFrame) -> tuple[Floats, Floats]:
        """To the target and the stop, as fractions. NaN where a sigma is needed and missing."""
        close = pl.col("close")
        deviation = change(close.shift(), close).rolling_std(self.window)
        sigma = floats(bars.select(pl.when(deviation > STILL).then(deviation)).to_series())
        given = [
            np.full(bars.height, fixed) if fixed else sigma * (sigmas or 1) * self.horizon**0.5
            for fixed, sigmas in self._barriers
        ]
        return given[0], given[-1]

    @property
    def _barriers(self) -> list[tuple[float | None, float | None]]:
        """The fixed and scaled option of each barrier that is given, the target first."""
        both = [(self.take_profit, self.target_sigmas), (self.stop_loss, self.stop_sigmas)]
        return [options for options in both if any(options)] or both
