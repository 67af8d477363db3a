"""The compiled backtest: many symbols on one equity. Importing this module loads Numba.

Equity is the account's balance (cash, plus closed profit, less every fee paid) plus the open
profit of each holding at its latest price.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from outsample.core.arrays import Flags, Floats, Ints, compiled
from outsample.trading.records import ACCOUNT, BELL, END, HOLDING, RUIN, SIGNAL, STOP, TARGET, TRADE
from outsample.trading.tape import Prices

Record = Any  # One element of a structured array, which Numba passes by reference.
Records = NDArray[np.void]

DUST = 1e-9  # of equity


class Terms(NamedTuple):
    """Costs and distances are fractions of the price. Zero turns off stops, targets and units."""

    cash: float
    fee: float
    slippage: float
    stop_loss: float
    take_profit: float
    units: float
    max_gross: float
    surcharge: float
    """The same-day fee less the usual one."""
    stops_from_close: bool
    flat_at_close: bool


@compiled
def simulate(
    prices: Prices,
    end: Ints,
    session_close: Ints | None,
    symbol: Ints,
    firsts: Ints,
    edges: Ints,
    sequence: Ints,
    position: Floats,
    entry: Flags,
    weights: Floats,
    terms: Terms,
    results: tuple[Floats, ...],
) -> tuple[Records, Records, int]:
    """The trades, the account and the number of steps.

    `results`, three arrays of zeros, gets each step's closing equity, and each bar's exposure and
    amount traded: NumPy maps large arrays in faster than Numba does. With no `session_close`,
    Numba compiles a version that has no trace of sessions.
    """
    opens, highs, lows, closes = prices
    rows = len(sequence)
    equity, exposure, traded = results[0], results[1], results[2]
    trades = np.empty(rows, dtype=TRADE)  # Each order, at most one a bar, leads to one trade.
    holdings = np.zeros(len(weights), dtype=HOLDING)
    for index in range(len(holdings)):
        held = holdings[index]
        held.first_row, held.skipped = firsts[index], firsts[index] - edges[index]
        held.last_row = held.skipped + edges[index + 1] - 1
    accounts = np.zeros(1, dtype=ACCOUNT)
    account = accounts[0]
    account.balance = terms.cash

    stop = steps = 0
    while stop < rows:
        start, stop = stop, stop + 1
        while stop < rows and end[sequence[stop]] == end[sequence[start]]:
            stop += 1

        ordered = False
        for place in range(start, stop):
            row = sequence[place]
            held = holdings[symbol[row]]
            held.mark = held.quote = min(max(opens[row], lows[row]), highs[row])
            if row > held.first_row:
                if session_close is not None:  # noqa: SIM102 (Numba prunes only a bare test.)
                    if session_close[row] != session_close[row - np.uint64(1)]:
                        _begin_session(account, held, terms)
                order = row - held.skipped - np.uint64(1)
                if entry[order] and held.units == 0:
                    held.asked = 0.0
                if position[order] != held.asked:
                    held.asked = position[order]
                    held.ordered = ordered = True
        account.opening_equity = _equity(account, holdings)
        if account.opening_equity <= 0:
            _liquidate(account, holdings, trades, terms, sequence[start])

        scale = _affordable(account, holdings, weights, terms) if ordered else 1.0
        for place in range(start, start if account.ruined else stop):
            row = sequence[place]
            index = symbol[row]
            held = holdings[index]
            units_before, result = held.units, row - held.skipped
            if session_close is not None:  # noqa: SIM102
                if held.overdue:
                    held.overdue = False
                    _close(account, held, trades, terms, row, BELL)
            if held.ordered:
                held.ordered, held.decided_at = False, closes[row - np.uint64(1)]
                _rebalance(account, held, trades, terms, row, weights[index] * scale)

            stopped, reached = _touches(held, terms, held.quote, held.quote)
            if stopped or reached:
                _close(account, held, trades, terms, row, STOP if stopped else TARGET)
            share_a_unit = abs(held.quote) / account.opening_equity
            exposure[result] = held.units * share_a_unit
            if held.units != units_before:
                traded[result] = (held.units - units_before) * share_a_unit

            stopped, reached = _touches(held, terms, lows[row], highs[row])
            if stopped or reached:
                account.ambiguous_bars += stopped and reached
                held.quote = held.stop if stopped else held.target
                _close(account, held, trades, terms, row, STOP if stopped else TARGET)

            held.mark = closes[row]
            held.quote = min(max(closes[row], lows[row]), highs[row])
            if session_close is not None:  # noqa: SIM102
                if terms.flat_at_close and held.units != 0 and end[row] >= session_close[row]:
                    _close(account, held, trades, terms, row, BELL)
            if row == held.last_row and held.units != 0:
                _close(account, held, trades, terms, row, END)

        closing_equity = _equity(account, holdings)
        if closing_equity <= 0:
            _liquidate(account, holdings, trades, terms, sequence[start])
            closing_equity = account.balance
        equity[steps] = closing_equity
        steps += 1
    return trades[: account.trades], accounts, steps  # What was never written takes no memory.


@compiled
def _begin_session(account: Record, held: Record, terms: Terms) -> None:
    held.same_day_units = 0.0
    if terms.flat_at_close:
        held.asked = 0.0
        held.overdue = held.units != 0
        account.missed_closes += held.overdue


@compiled
def _equity(account: Record, holdings: Any) -> float:
    total: float = account.balance
    for index in range(len(holdings)):
        held = holdings[index]
        total += held.units * (held.mark - held.entry_price)
    return total


@compiled
def _affordable(account: Record, holdings: Any, weights: Floats, terms: Terms) -> float:
    """The part of each of this step's orders that fits under the cap, beside what is kept."""
    room, wanted = terms.max_gross, 0.0
    for index in range(len(holdings)):
        held = holdings[index]
        if held.ordered:
            wanted += abs(held.asked) * weights[index]
        elif not held.overdue:
            room -= abs(held.units * held.mark) / account.opening_equity
    if room < DUST:
        return 0.0
    return 1.0 if wanted <= room else room / wanted


@compiled
def _touches(held: Record, terms: Terms, low: float, high: float) -> tuple[bool, bool]:
    """Whether prices from `low` to `high` touch the stop, and the target."""
    if held.units > 0:
        stopped, reached = low <= held.stop, high >= held.target
    else:
        stopped, reached = high >= held.stop, low <= held.target
    live = held.units != 0
    return live & stopped & (terms.stop_loss > 0), live & reached & (terms.take_profit > 0)


@compiled
def _rebalance(
    account: Record, held: Record, trades: Records, terms: Terms, row: int, weight: float
) -> None:
    """Trade the difference between what is held and what is asked for."""
    if terms.units > 0:
        wanted = held.asked * terms.units
    elif held.quote == 0:  # No number of units is a share of equity: ask again on the next bar.
        wanted = held.asked = 0.0
    else:
        unit_cost = abs(_slipped(held.quote, held.asked, terms)) * (1 + terms.fee)
        wanted = held.asked * weight * account.opening_equity / unit_cost

    if held.units != 0 and np.sign(wanted) != np.sign(held.units):
        _close(account, held, trades, terms, row, SIGNAL)
    if abs(wanted) > abs(held.units):
        _add(account, held, terms, row, wanted - held.units)
    elif abs(wanted) < abs(held.units):
        _reduce(account, held, trades, terms, row, SIGNAL, held.units - wanted)


@compiled
def _slipped(quote: float, units: float, terms: Terms) -> float:
    return float(quote + np.sign(units) * terms.slippage * abs(quote))


@compiled
def _fill(account: Record, quote: float, units: float, terms: Terms) -> tuple[float, float]:
    """Buy `units` (or sell, if negative) and pay the fee. Gives the price and the fee."""
    price = _slipped(quote, units, terms)
    fee = terms.fee * abs(units * price)
    notional = abs(units * quote)
    account.balance -= fee
    account.costs += fee + terms.slippage * notional
    account.notional += notional
    if account.opening_equity > 0:
        account.turnover += notional / account.opening_equity
    return price, fee


@compiled
def _add(account: Record, held: Record, terms: Terms, row: int, units: float) -> None:
    """Open a holding or enlarge it. The stop and the target follow the average entry."""
    price, fee = _fill(account, held.quote, units, terms)
    if held.units == 0:
        held.entry_row, held.entry_price, held.same_day_units = row, price, 0.0
        held.decided_price = held.decided_at
    held.units += units
    held.entry_price += (price - held.entry_price) * units / held.units
    held.entry_fees += fee
    held.same_day_units += abs(units)
    base = held.entry_price
    if terms.stops_from_close:
        held.decided_price += (held.decided_at - held.decided_price) * units / held.units
        base = held.decided_price
    favourable = np.sign(units) * abs(base)
    held.stop = base - terms.stop_loss * favourable
    held.target = base + terms.take_profit * favourable


@compiled
def _reduce(
    account: Record, held: Record, trades: Any, terms: Terms, row: int, reason: int, units: float
) -> None:
    """Close `units` of a holding, and record them as a trade with their part of the entry fees."""
    price, fee = _fill(account, held.quote, -units, terms)
    if terms.surcharge != 0:
        fee += _surcharge(account, held, terms, abs(units), price)
    entry_fees = held.entry_fees * (units / held.units)
    gain = units * (price - held.entry_price)
    account.balance += gain
    held.entry_fees -= entry_fees
    held.units -= units

    trade = trades[account.trades]
    account.trades += 1
    trade.units, trade.reason = units, reason
    trade.entry_row, trade.entry_price = held.entry_row, held.entry_price
    trade.exit_row, trade.exit_price = row, price
    trade.fees = entry_fees + fee
    trade.pnl = gain - trade.fees


@compiled
def _surcharge(account: Record, held: Record, terms: Terms, units: float, price: float) -> float:
    """Pay the rest of the same-day fee. The units opened in this session are the first to go."""
    same_day = min(units, held.same_day_units)
    held.same_day_units -= same_day
    surcharge: float = terms.surcharge * same_day * abs(price)
    account.balance -= surcharge
    account.costs += surcharge
    account.surcharges += surcharge
    return surcharge


@compiled
def _close(
    account: Record, held: Record, trades: Records, terms: Terms, row: int, reason: int
) -> None:
    _reduce(account, held, trades, terms, row, reason, held.units)


@compiled
def _liquidate(account: Record, holdings: Any, trades: Records, terms: Terms, row: int) -> None:
    account.ruined = True
    for index in range(len(holdings)):
        if holdings[index].units != 0:
            _close(account, holdings[index], trades, terms, row, RUIN)
