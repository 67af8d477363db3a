"""The backtest's settings, and the way in to the engine."""

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from outsample.core.arrays import Floats
from outsample.core.errors import InputError
from outsample.core.step import Step
from outsample.trading.market import Market, describe_row, read_only, row_for_row
from outsample.trading.orders import Orders
from outsample.trading.outcome import Outcome

BASIS_POINT = 1e-4


class Backtest(Step):
    """Trades positions with costs. An order decided at a bar's end fills at the next open."""

    cash: PositiveFloat = 100_000
    """The equity at the start."""
    fee_bps: float = Field(default=5, ge=0, lt=10_000)
    """The fee on each fill, in basis points of its value."""
    slippage_bps: float = Field(default=1, ge=0, lt=10_000)
    """How far each fill's price moves against us, in basis points."""
    stop_loss: float | None = Field(default=None, gt=0, lt=1)
    """Exit at this loss, as a fraction of the entry price: 0.01 is 1%."""
    take_profit: PositiveFloat | None = None
    """Exit at this gain, as a fraction of the entry price."""
    units: PositiveFloat | None = None
    """Trade this quantity for a position of 1, instead of a share of equity."""
    weights: dict[str, NonNegativeFloat] | None = None
    """Each symbol's share of equity, scaled to sum to 1. Equal by default."""

    @model_validator(mode="after")
    def _size_one_way(self) -> Self:
        if self.units is not None and self.weights is not None:
            raise ValueError("'units' and 'weights' both set the size of a position. Remove one.")
        return self

    @property
    def round_trip(self) -> float:
        """The cost of entering and leaving, as a fraction of the position."""
        return 2 * (self.fee_bps + self.slippage_bps) * BASIS_POINT

    def run(self, bars: Any, orders: Orders | ArrayLike) -> Outcome:
        """Trade a rule's orders, or plain positions from -1 to 1, one for each row of `bars`."""
        from outsample.trading.engine import Terms, simulate

        if not isinstance(orders, Orders):
            orders = Orders.following(orders)
        bars = row_for_row(bars)
        market = Market.of(bars)
        _check_orders(bars, orders)
        weights = self._shares(market.symbols.to_list())
        terms = Terms(
            float(self.cash),
            self.fee_bps * BASIS_POINT,
            self.slippage_bps * BASIS_POINT,
            self.stop_loss or 0.0,
            self.take_profit or 0.0,
            self.units or 0.0,
        )
        equity, exposure, traded = results = np.zeros((3, len(bars)))
        trades, accounts = simulate(
            market.prices,
            market.end,
            market.symbol,
            market.edges,
            market.sequence,
            read_only(orders.position, np.float64),
            read_only(orders.entry, np.bool_),
            weights,
            terms,
            results,
        )
        return Outcome(
            cash=terms.cash,
            exposure=exposure,
            traded=traded,
            _market=market,
            _weights=weights,
            _row_equity=equity,
            _trades=trades,
            _account=accounts[0],
            _cost_a_side=terms.fee + terms.slippage,
            _compounds=self.units is None,
        )

    def _shares(self, symbols: list[str]) -> Floats:
        given = dict.fromkeys(symbols, 1.0) if self.weights is None else self.weights
        if missing := [symbol for symbol in symbols if symbol not in given]:
            raise InputError(
                f"backtest.weights: '{missing[0]}' is in the data but has no weight. "
                "Give every symbol one, with 0 for any that should not be traded."
            )
        weights: Floats = np.array([given[symbol] for symbol in symbols])
        if not weights.any():
            raise InputError("backtest.weights: every symbol's weight is 0. Raise at least one.")
        return weights / float(weights.sum())


def _check_orders(bars: pl.DataFrame, orders: Orders) -> None:
    position = orders.position
    if not position.shape == orders.entry.shape == (len(bars),):
        raise InputError(
            f"backtest: got {position.size:,} positions for {len(bars):,} bars. "
            "Give a single column with one for each bar."
        )
    if not (position.min() >= -1 and position.max() <= 1):
        row = np.argmin(np.abs(position) <= 1)
        raise InputError(
            f"backtest: the position for {describe_row(bars, row)} is {position[row]}. "
            "A position is a share of equity: scale it to lie from -1 to 1."
        )
