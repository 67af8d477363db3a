"""Labels that are settled on the basket's clock."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, field_validator, model_validator

from outsample.core.arrays import Flags, Floats
from outsample.core.bars import BASKET_WEIGHT, COLUMNS, TIME, describe_row, floats, given_weights
from outsample.core.clock import Clock
from outsample.core.columns import numeric_column
from outsample.core.errors import InputError
from outsample.labels.base import LONGEST, BaseLabel, Length

# The G-Research files begin here, and their `Target` was made with one empty row before that.
CONTEST_START = datetime(2018, 1, 1, 0, 1, tzinfo=UTC)


class _BasketLabel(BaseLabel):
    kind: str
    horizon: Length = 15
    """The periods that the return spans, on the basket's clock."""
    window: int = Field(3750, ge=2, le=1_000_000)
    """The periods over which beta is measured."""

    def _residuals(self, bars: pl.DataFrame, clock: Clock) -> tuple[Floats, pl.Series]:
        """For each bar, its residual return, and the latest beta that is known at its end."""
        # Their sum cancels in the residual, and dividing by it would let later listings round it.
        weights = given_weights(bars)
        if len(weights) < 2:
            raise InputError(
                f"label '{self.kind}' sets each symbol against its basket, but the data has only "
                f"{bars['symbol'][0]}. Give two symbols or more, or use a label with no hedge, "
                "such as 'forward_return'."
            )
        empty = int(bars["time"].min() == CONTEST_START)
        market, listed = np.zeros(empty + len(clock)), np.zeros(len(clock))
        for weight, (rows, returns) in zip(weights, self._returns(bars, clock, empty), strict=True):
            market += weight * np.nan_to_num(returns)
            listed[clock.places[rows.start] :] += weight
        # After large values, a running sum of zeros can be rounding error and not quite zero.
        power = np.where(self._summed(market != 0) > 0, self._summed(market**2), np.nan)
        residuals, known = np.empty(bars.height), np.empty(bars.height, np.float32)
        for rows, returns in self._returns(bars, clock, empty):
            with np.errstate(all="ignore"):
                beta = np.nan_to_num(self._summed(market * returns) / power, posinf=0, neginf=0)
            places = clock.places[rows]
            residuals[rows] = (returns - beta * market)[places + empty]
            # It is against the symbols listed so far, so that later ones leave no trace in it.
            settled = np.pad(beta, (self.horizon + 1, 0))
            known[rows] = settled[places + empty] * listed[places]
        return residuals, pl.Series("beta", known)

    def _returns(
        self, bars: pl.DataFrame, clock: Clock, empty: int
    ) -> Iterator[tuple[slice, Floats]]:
        """Each symbol's, from the close one period on. NaN where either close is missing."""
        for rows in clock.symbols():
            closes = clock.spread(bars["close"], rows)
            closes = np.pad(closes, (empty, self.horizon + 1), constant_values=np.nan)
            old, new = closes[1 : -self.horizon], closes[self.horizon + 1 :]
            yield rows, (new - old) / np.where(old == 0, np.nan, np.abs(old))

    def _summed(self, values: Floats | Flags) -> Floats:
        """Over the window. NaN where it is incomplete or holds one."""
        return floats(pl.Series(values, nan_to_null=True).cast(pl.Float64).rolling_sum(self.window))


class ResidualReturn(_BasketLabel):
    """The return from the next close, less beta times the weighted basket's.

    The output also has `beta`: not the label's own, which reads ahead, but the latest known one.
    """

    kind: Literal["residual_return"] = "residual_return"

    @property
    def hedged(self) -> bool:
        return True

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        clock = Clock.of(bars)
        residuals, beta = self._residuals(bars, clock)
        if np.isnan(residuals).all() and len(clock) > 2 * (self.horizon + 1):
            raise InputError(
                f"label '{self.kind}' never gets a value: no symbol has bars both 1 and "
                f"{self.horizon + 1} periods after one of its own. Give symbols whose bars end "
                "together, or use 'forward_return'."
            )
        return _settled(residuals, clock, self.horizon + 1).with_columns(beta)


class Column(_BasketLabel):
    """A return that came with the data, such as the `Target` of the G-Research files."""

    kind: Literal["column"] = "column"
    name: str = Field("Target", min_length=1)
    """The column. Features never see it."""
    known_after: int | None = Field(None, gt=0, le=LONGEST + 1)
    """The last bar that it read is this many periods on. By default, `horizon` + 1."""
    counted_on: Literal["basket", "symbol"] = "basket"
    """Whether those are periods of the basket's clock, or the symbol's own bars."""
    hedged: bool = False
    """Whether it is net of beta times the basket. If so, the output has `beta` too."""

    @field_validator("name")
    @classmethod
    def _refuse_known(cls, name: str) -> str:
        if name.lower() in (*COLUMNS, "vwap", "trades", BASKET_WEIGHT):
            raise ValueError(f"'{name}' is known at its own bar. Name a column of later returns.")
        return name

    @model_validator(mode="after")
    def _check_known(self) -> Self:
        if self.known_after and self.known_after < self.horizon:
            raise ValueError(
                f"a return over {self.horizon} periods cannot be known after {self.known_after}. "
                "Raise known_after, or lower horizon."
            )
        return self

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        values, clock = floats(numeric_column(bars, self.name)), Clock.of(bars)
        if (infinite := np.isinf(values)).any():
            bar = describe_row(bars, infinite.argmax())
            raise InputError(
                f"Label column '{self.name}' is infinite for {bar}. "
                "Leave it empty where there is no value."
            )
        after = self.known_after or self.horizon + 1
        labels = _settled(values, clock, after, own_bars=self.counted_on == "symbol")
        return labels.with_columns(self._residuals(bars, clock)[1]) if self.hedged else labels


def _settled(values: Floats, clock: Clock, after: int, own_bars: bool = False) -> pl.DataFrame:
    """`label` and `known_at`, both null where there is no value or the data ends too soon."""
    known_at, known = np.empty(len(values), np.int64), ~np.isnan(values)
    for rows in clock.symbols():
        places = clock.places[rows]
        last = places + after
        if own_bars:
            last = np.pad(places, (0, after), constant_values=len(clock))[after:]
        known_at[rows] = clock.moments.take(last, mode="clip")
        known[rows] &= last < len(clock)
    table = pl.DataFrame({"label": values, "known_at": pl.Series(known_at).cast(TIME)})
    return table.select(pl.when(pl.Series(known)).then(pl.all()))
