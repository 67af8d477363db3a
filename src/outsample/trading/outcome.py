"""What a backtest gives. Each table is built when first asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.core.arrays import Flags, Floats
from outsample.core.bars import DAY, as_times
from outsample.trading.records import EXIT_REASONS
from outsample.trading.statistics import equity_statistics, json_ready, trade_statistics
from outsample.trading.tape import Tape


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The equity, trades and statistics of one backtest, all net of costs."""

    cash: float
    """The equity at the start."""
    exposure: Floats
    """For each bar, the signed share of equity held once its open has been traded."""
    traded: Floats
    """For each bar, the signed share of equity bought at its open."""
    tape: Tape
    """The bars as the engine read them, which another backtest may take in their place."""
    flat_at_close: bool
    """Whether positions were closed with each session."""
    _weights: Floats
    _period_equity: Floats
    _trades: NDArray[np.void]
    _account: np.void
    _cost_a_side: float
    _quoted_cost: float
    _compounds: bool
    _multiplier: float
    _hold_by_day: Callable[[], "Outcome"] | None

    @cached_property
    def equity(self) -> pl.DataFrame:
        """`time, equity`: for each distinct bar time, the equity at that bar's close."""
        return self._curve(self._period_equity)

    @cached_property
    def holding(self) -> pl.DataFrame:
        """`time, equity` of buying each symbol at its first fillable open, with no costs."""
        gains = np.zeros(len(self.tape.period_times))
        for rows, units, price in self._purchases():
            moves = np.diff(self.tape.prices.close[rows], prepend=price)
            gains[self.tape.periods(rows)] += units * moves
        return self._curve(self.cash + gains.cumsum())

    @cached_property
    def open_to_close(self) -> pl.DataFrame | None:
        """`time, equity` of holding from each open to each close for free, if sessions are used."""
        return self._hold_by_day().equity if self._hold_by_day else None

    @cached_property
    def closed_out(self) -> Flags | None:
        """For each bar, whether `flat_at_close` lets nothing be held past it. None if it is off."""
        tape = self.tape
        if not self.flat_at_close or tape.session_close is None:
            return None
        return tape.traded(tape.end >= tape.session_close)

    @cached_property
    def trades(self) -> pl.DataFrame:
        """One row for each exit, whole or partial, in the order in which they happened."""
        tape, trades = self.tape, self._trades
        return pl.DataFrame(
            {
                "symbol": tape.symbols.gather(tape.symbol[trades["entry_row"]]),
                "side": pl.Series(["short", "long"]).gather((trades["units"] > 0).astype(int)),
                "units": np.abs(trades["units"]) / self._multiplier,
                "entry_time": as_times("entry_time", tape.time[trades["entry_row"]]),
                "entry_price": trades["entry_price"],
                "exit_time": as_times("exit_time", tape.time[trades["exit_row"]]),
                "exit_price": trades["exit_price"],
                "exit_reason": pl.Series(EXIT_REASONS).gather(trades["reason"]),
                "fees": trades["fees"],
                "pnl": trades["pnl"],
            }
        )

    @cached_property
    def by_symbol(self) -> pl.DataFrame:
        """`symbol, trades, fees, pnl`. The profits add up to the change in equity."""
        trades, count = self._trades, len(self.tape.symbols)
        owner = self.tape.symbol[trades["entry_row"]]
        sums = {name: np.bincount(owner, trades[name], count) * 1.0 for name in ("fees", "pnl")}
        return pl.DataFrame(
            {"symbol": self.tape.symbols, "trades": np.bincount(owner, None, count), **sums}
        )

    @cached_property
    def scores(self) -> dict[str, Any]:
        """Those of `statistics` that the equity gives, and `trades`, at a fraction of the cost."""
        tape = self.tape
        with np.errstate(all="ignore"):
            numbers = equity_statistics(
                self.cash, self._period_equity, tape.period_times, tape.periods_per_year
            )
        return json_ready(numbers | {"trades": len(self._trades)})

    @cached_property
    def statistics(self) -> dict[str, Any]:
        """Ready for JSON: fractions, days, ISO times, and None for what is undefined."""
        tape, account = self.tape, self._account
        times, periods_per_year = tape.period_times, tape.periods_per_year
        start, end = as_times("span", times[[0, -1]])
        holding_gain = sum(
            units * (tape.prices.close[rows][-1] - price)
            for rows, units, price in self._purchases()
        )
        with np.errstate(all="ignore"):  # Whatever is undefined becomes None.
            numbers = {
                "duration_days": (times[-1] - times[0]) / DAY,
                "exposure": self._periods_invested() / len(times),
                "buy_and_hold_return": holding_gain / self.cash,
                **equity_statistics(self.cash, self._period_equity, times, periods_per_year),
                **trade_statistics(self._trades, tape.time),
                "turnover": account["turnover"] * periods_per_year / (len(times) - 1),
                "costs_paid": account["costs"],
                "break_even_bps": 10_000 * np.maximum(self._break_even_cost(), 0),
                "ambiguous_bars": account["ambiguous_bars"],
                "ruined": account["ruined"],
                "periods_per_year": periods_per_year,
                **self._session_statistics(periods_per_year),
            }
        return {"start": start.isoformat(), "end": end.isoformat(), **json_ready(numbers)}

    def _session_statistics(self, periods_per_year: float) -> dict[str, Any]:
        if self.open_to_close is None:
            return {}
        equity = self.open_to_close["equity"].to_numpy(writable=True)
        held = equity_statistics(self.cash, equity, self.tape.period_times, periods_per_year)
        return {
            "open_to_close_return": held["total_return"],
            "open_to_close_sharpe": held["sharpe"],
            "open_to_close_max_drawdown": held["max_drawdown"],
        } | ({"missed_closes": self._account["missed_closes"]} if self.flat_at_close else {})

    def _curve(self, equity: Floats) -> pl.DataFrame:
        return pl.DataFrame({"time": as_times("time", self.tape.period_times), "equity": equity})

    def _periods_invested(self) -> int:
        invested = np.zeros(len(self.tape.period_times), dtype=np.bool_)
        exposures = np.split(self.exposure, self.tape.edges[1:-1])
        for rows, exposure in zip(self.tape.each_symbol(), exposures, strict=True):
            invested[self.tape.periods(rows)] |= exposure != 0
        return int(np.count_nonzero(invested))

    def _purchases(self) -> Iterator[tuple[slice, float, float]]:
        """For buying and holding each symbol: the rows held, the units and their price."""
        opens, highs, lows, _ = self.tape.prices
        for weight, first, stop in zip(
            self._weights, self.tape.firsts, self.tape.stops, strict=True
        ):
            for row in range(first + 1, stop):
                if price := min(max(opens[row], lows[row]), highs[row]):
                    yield slice(row, stop), weight * self.cash / abs(price), price
                    break

    def _break_even_cost(self) -> float:
        """The cost paid on each side, plus the further cost that would use up the profit."""
        account = self._account
        if self._compounds and account["balance"] > 0:
            further = np.log(account["balance"] / self.cash) / account["turnover"]
        else:
            further = (account["balance"] - self.cash) / account["notional"]
        paid = self._cost_a_side + account["surcharges"] / account["notional"]
        # In the terms of `Backtest.cost_bps`, which differs where only some trades pay a surcharge.
        return float((paid + further) * (self._quoted_cost / paid if self._quoted_cost else 1))
