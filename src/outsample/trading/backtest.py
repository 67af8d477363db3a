"""The backtest's settings, and the way in to the engine."""

from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from outsample.core.arrays import Floats
from outsample.core.bars import DAY, basket_weights, describe_row
from outsample.core.errors import InputError
from outsample.core.step import Step
from outsample.data.sessions import ALWAYS, Sessions, infer
from outsample.data.spacing import is_dated, regular_length
from outsample.trading.orders import Orders
from outsample.trading.outcome import Outcome
from outsample.trading.tape import Tape, read_only

BASIS_POINT = 1e-4
# Further out, returns overflow, and the ledger would keep them for every later run to trip on.
Size = Annotated[float, Field(ge=1e-9, le=1e18)]


class Backtest(Step):
    """Trades positions with costs. An order decided at a bar's end fills at the next open."""

    cash: Size = 100_000
    """The equity at the start."""
    fee_bps: float = Field(default=5, ge=0, lt=10_000)
    """The fee on each fill, in basis points of its value."""
    same_day_fee_bps: float | None = Field(default=None, ge=0, lt=10_000)
    """The fee for closing in the session in which the position was opened. By default, the same."""
    slippage_bps: float = Field(default=1, ge=0, lt=10_000)
    """How far each fill's price moves against us, in basis points."""
    stop_loss: float | None = Field(default=None, gt=0, lt=1)
    """Exit at this loss, as a fraction of the entry price: 0.01 is 1%."""
    take_profit: PositiveFloat | None = None
    """Exit at this gain, as a fraction of the entry price."""
    stops_from: Literal["entry", "close"] = "entry"
    """What the stop and the target are measured from: the entry price, or the deciding close."""
    flat_at_close: bool = False
    """Close every position at its session's close, and enter again at the next open."""
    units: Size | None = None
    """Trade this quantity for a position of 1, instead of a share of equity."""
    multiplier: Size = 1
    """What one of `units` gains when the price rises by 1: a future's contract size."""
    weights: dict[str, NonNegativeFloat] | None = None
    """Each symbol's share of equity, scaled to sum to 1. By default, the basket's."""
    max_gross: Size = 1
    """The most that longs and shorts may add up to, as a share of equity, when orders are sized."""

    @model_validator(mode="after")
    def _size_one_way(self) -> Self:
        if self.units is not None and self.weights is not None:
            raise ValueError("'units' and 'weights' both set the size of a position. Remove one.")
        if self.units is None and self.multiplier != 1:
            raise ValueError(
                "'multiplier' is the size of a contract, but positions are shares of equity. "
                "Set 'units' to the number of contracts, or remove 'multiplier'."
            )
        return self

    @property
    def uses_sessions(self) -> bool:
        """Whether an option depends on when sessions close."""
        return self.flat_at_close or self.same_day_fee_bps is not None

    @property
    def cost_bps(self) -> float:
        """The mean cost a side. The same-day fee counts where every trade pays it."""
        return self.fee_bps + self.slippage_bps + self.flat_at_close * self._surcharge_bps / 2

    @property
    def round_trip(self) -> float:
        """The cost of entering and leaving, as a fraction of the position.

        Where a trade may or may not pay the same-day fee, it is the dearer of the two.
        """
        possible = 0 if self.flat_at_close else max(self._surcharge_bps, 0)
        return (2 * self.cost_bps + possible) * BASIS_POINT

    @property
    def _surcharge_bps(self) -> float:
        return 0.0 if self.same_day_fee_bps is None else self.same_day_fee_bps - self.fee_bps

    def at_cost(self, cost_bps: float) -> Self:
        """The same backtest with all its costs scaled to this mean a side. At 0 it is free."""
        names = ["fee_bps", *(["same_day_fee_bps"] if self.same_day_fee_bps is not None else [])]
        if not self.cost_bps:  # There is nothing to scale, so all of it is a fee.
            return self.model_copy(update=dict.fromkeys(names, cost_bps))
        scale = cost_bps / self.cost_bps
        costs = {name: getattr(self, name) * scale for name in [*names, "slippage_bps"]}
        return self.model_copy(update=costs)

    def timed(self, bars: pl.DataFrame, sessions: Sessions | None = None) -> pl.DataFrame:
        """The bars with each one's session close, if that is needed. By default it is inferred."""
        if not self.uses_sessions:
            return bars
        if self.flat_at_close and (regular_length(bars) or 0) > DAY:
            raise InputError(
                "backtest.flat_at_close: these bars are longer than a day, so they do not show "
                "each session's close. Use daily or shorter bars, or remove 'flat_at_close'."
            )
        sessions = sessions or (ALWAYS if is_dated(bars) else infer(bars))
        return bars.with_columns(sessions.closes(bars))

    def run(self, bars: Any, orders: Orders | ArrayLike) -> Outcome:
        """Trade a rule's orders, or plain positions from -1 to 1, one for each row of `bars`."""
        from outsample.trading.engine import Terms, simulate

        if not isinstance(orders, Orders):
            orders = Orders.following(orders)
        tape = Tape.of(bars)
        if self.uses_sessions and tape.session_close is None:
            tape = Tape.of(self.timed(tape.bars))
        _check_orders(tape.bars, orders)
        if orders.whole:
            self.refuse_units()
        weights = self._shares(tape)
        terms = Terms(
            float(self.cash),
            self.fee_bps * BASIS_POINT,
            self.slippage_bps * BASIS_POINT,
            self.stop_loss or 0.0,
            self.take_profit or 0.0,
            (self.units or 0.0) * self.multiplier,
            float(self.max_gross),
            self._surcharge_bps * BASIS_POINT,
            self.stops_from == "close",
            self.flat_at_close,
        )
        equity, exposure, traded = results = tuple(np.zeros(len(tape)) for _ in range(3))
        trades, accounts, steps = simulate(
            tape.prices,
            tape.end,
            tape.session_close if self.uses_sessions else None,
            tape.symbol,
            tape.firsts,
            tape.edges,
            tape.sequence,
            read_only(orders.position, np.float64),
            read_only(orders.entry, np.bool_),
            np.ones(len(weights)) if orders.whole else weights,
            terms,
            results,
        )
        return Outcome(
            cash=terms.cash,
            exposure=exposure,
            traded=traded,
            tape=tape,
            flat_at_close=self.flat_at_close,
            _weights=weights,
            _period_equity=tape.at_period_ends(equity[:steps]),
            _trades=trades,
            _account=accounts[0],
            _cost_a_side=terms.fee + terms.slippage,
            _quoted_cost=self.cost_bps * BASIS_POINT,
            _compounds=self.units is None,
            _multiplier=self.multiplier,
            _hold_by_day=partial(self._hold_by_day, tape) if self.uses_sessions else None,
        )

    def _hold_by_day(self, tape: Tape) -> Outcome:
        free = Backtest(
            cash=self.cash, weights=self.weights, fee_bps=0, slippage_bps=0, flat_at_close=True
        )
        return free.run(tape, np.ones(len(tape)))

    def of_whole_equity(self, bars: Any, orders: Orders) -> Orders:
        """The same orders, with positions that are shares of the whole equity."""
        if orders.whole:
            return orders
        tape = Tape.of(bars)
        shares = np.repeat(self._shares(tape), np.diff(tape.edges))
        return Orders(orders.position * shares, orders.entry, whole=True)

    def hedged(self, bars: Any, orders: Orders, beta: ArrayLike) -> Orders:
        """The orders with the basket sold against their net beta, scaled to fit `max_gross`.

        `beta` is each row's, as known at its end. A missing one counts as 1.
        """
        from outsample.trading.hedging import hedge

        tape, betas = Tape.of(bars), read_only(beta, np.float64)
        _check_orders(tape.bars, orders)
        if betas.shape != (len(tape),):
            raise InputError(
                f"backtest: got {betas.size:,} betas for {len(tape):,} bars. Give one for each."
            )
        basket = np.array(list(basket_weights(tape.bars).values()))
        position = hedge(
            tape.end,
            tape.symbol,
            tape.firsts - tape.edges[:-1],
            tape.sequence,
            read_only(orders.position, np.float64),
            betas,
            np.ones(len(basket)) if orders.whole else self._shares(tape),
            basket,
            float(self.max_gross),
        )
        return Orders(position, orders.entry, whole=True)

    def refuse_units(self) -> None:
        if self.units is not None:
            raise InputError(
                "backtest.units: ranked and hedged positions are shares of equity, which a fixed "
                "quantity cannot keep in balance. Remove 'units'."
            )

    def _shares(self, tape: Tape) -> Floats:
        symbols = tape.symbols.to_list()
        given = basket_weights(tape.bars[tape.edges[:-1]]) if self.weights is None else self.weights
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
    most = np.finfo(np.float64).max if orders.whole else 1  # `max_gross` bounds the first kind.
    if not (position.min() >= -most and position.max() <= most):
        row = np.argmin(np.abs(position) <= most)
        raise InputError(
            f"backtest: the position for {describe_row(bars, row)} is {position[row]}. "
            "A position is a share of equity: scale it to lie from -1 to 1."
        )
