"""Gathering from a finished chain, and the ledger, what the verdict rests on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from outsample.core.bars import floats
from outsample.core.errors import InputError, LeakError
from outsample.core.wording import counted
from outsample.evidence.bounce import is_bounce
from outsample.evidence.daily import effective_bets
from outsample.evidence.fills import gain_from_brackets, is_smoothed, stale_bars
from outsample.evidence.significance import p_values
from outsample.evidence.verdict import LEVEL, Findings, Verdict, judge
from outsample.models import Given
from outsample.study.audit import Leak
from outsample.study.chain import Chain
from outsample.study.ledger import record, search_of
from outsample.study.trial import Trial, side_by_side
from outsample.study.weighing import annual_sharpe, days_per_year

BEST_SHARPE, BEST_BET = 8, 0.7  # mean over deviation, for a year and for one bet

TRAINS_ON_FUTURE = (
    "The test passes, but this split trains on rows that come after those it tests, which "
    "passes by luck far too often. Confirm it with walk_forward."
)
BOUNCE = (
    "The test passes, but the profit looks like bid-ask bounce: it comes from trading against the "
    "last move and is gone one bar later. A real order would pay the spread that it seems to earn."
)
BRACKETS = (
    "The test passes only if stops and targets fill at exactly their price, and fails if they fill "
    "at their bar's close. Real prices jump past stops. Confirm it on shorter bars."
)
SMOOTHED = (
    "The test passes, but each move of these prices largely repeats the last, which no traded "
    "price does. They look like Heikin-Ashi, averaged or interpolated ones. Use traded prices."
)
STALE = (
    "The test passes only if orders fill on bars that repeat the last close with no volume, where "
    "probably nothing traded. Remove the rows that were filled forward, or give their volume."
)
TOO_GOOD = (
    "The test passes, but nearly every bet wins, at a Sharpe ratio that no market allows, and the "
    "record is too short to screen. A supplied column probably knows the future: try a delay."
)
OVERFLOWS = (
    "backtest: equity compounds past the largest number there is, which no real strategy does. "
    "Look for a leak or for costs of zero, and set backtest.units to get figures."
)
MISSED_CLOSES = (
    "Despite flat_at_close, {} stayed open until the next session, because a session's "
    "closing bar is missing. If that is many, the hours are wrong: set data.calendar."
)


def judge_chain(
    chain: Chain, ledger: Path, leaks: Sequence[Leak] = ()
) -> tuple[Verdict, list[Trial]]:
    """Record the study as a trial. Gives the verdict, and all trials with this one first."""
    if chain.outcome.statistics["total_return"] is None:  # Its NaNs would stay in the ledger.
        raise (LeakError if leaks else InputError)(" ".join([OVERFLOWS, *map(str, leaks)]))
    trial = Trial.of(chain, leaked=bool(leaks))
    record(trial, ledger)
    search = search_of([trial], ledger)
    p_net, p_timing = _p_values(search)
    outcome = chain.outcome
    findings = Findings(
        days=len(trial.days),
        bets=min(_bets(chain), outcome.statistics["trades"]),
        trades=outcome.statistics["trades"],
        total_return=outcome.statistics["total_return"],
        return_before_costs=chain.before_costs["total_return"],
        p_net=p_net,
        p_timing=p_timing,
        trials=len(search),
        leaks=tuple(map(str, leaks)),
        doubts=_doubts(chain, search) if max(p_net, p_timing) <= LEVEL else (),
        trusted=chain.plan.supplied_columns(chain.bars.columns),
    )
    verdict = judge(findings)
    if missed := outcome.statistics.get("missed_closes"):
        reason = MISSED_CLOSES.format(counted(int(missed), "position"))
        verdict = replace(verdict, reasons=(*verdict.reasons, reason))
    return verdict, search


def _bets(chain: Chain) -> float:
    outcome, backtest = chain.outcome, chain.plan.backtest
    if not backtest.flat_at_close:
        return effective_bets(chain.bars, outcome.exposure)
    # Exposure drifts by day and is reset at each open, which is no bet: count what was asked for.
    asked = backtest.of_whole_equity(outcome.tape, chain.orders).late(outcome.tape.edges[:-1])
    return effective_bets(chain.bars, asked.position * (outcome.exposure != 0))


def _p_values(search: Sequence[Trial]) -> list[float]:
    """The first trial's, for its net and its timing returns."""
    days = len(search[0].days)
    return [float(p_values(side_by_side(search, series), days)[0]) for series in ("net", "timing")]


def _needs_bracket_prices(chain: Chain, search: Sequence[Trial]) -> bool:
    trial, outcome = search[0], chain.outcome
    if not (chain.plan.backtest.stop_loss or chain.plan.backtest.take_profit):
        return False
    slippage = chain.plan.backtest.slippage_bps / 10_000
    trades = outcome.trades.with_columns(pl.col("units") * chain.plan.backtest.multiplier)
    gain = gain_from_brackets(chain.bars, trades, outcome.equity, slippage)
    without = replace(trial, net=trial.net - gain, timing=trial.timing - gain)
    return bool(gain.sum() > 0) and max(_p_values([without, *search[1:]])) > LEVEL


def _needs_stale_prices(chain: Chain, search: Sequence[Trial]) -> bool:
    if not (stale := stale_bars(chain.bars)).any():
        return False
    tape, closed_out = chain.outcome.tape, chain.outcome.closed_out
    flat = tape.edges[:-1]
    if closed_out is not None:  # Entering again at the open must wait too.
        flat = np.union1d(flat, np.flatnonzero(closed_out))
    outcome = chain.plan.backtest.run(tape, chain.orders.waiting(stale, flat))
    daily = chain.daily_of(outcome)
    waited = replace(search[0], net=floats(daily["net"]), timing=floats(daily["timing"]))
    return max(_p_values([waited, *search[1:]])) > LEVEL


def _too_good(chain: Chain, trial: Trial) -> bool:
    """A high ratio is believable only from many small bets."""
    sharpe, years = annual_sharpe(trial) or 0, len(trial.days) / days_per_year(trial.days)
    return sharpe > BEST_SHARPE and sharpe**2 * years > BEST_BET**2 * _bets(chain)


def _doubts(chain: Chain, search: Sequence[Trial]) -> tuple[str, ...]:
    plan = chain.plan
    on_time, late = (
        float(chain.daily_of(chain.rerun(cost_bps=0, late=late))["timing"].sum())
        for late in (False, True)
    )
    doubts = {
        TRAINS_ON_FUTURE: plan.split.trains_on_future and not isinstance(plan.model, Given),
        BOUNCE: is_bounce(chain.bars, chain.outcome.traded, on_time, late),
        BRACKETS: _needs_bracket_prices(chain, search),
        SMOOTHED: is_smoothed(chain.bars),
        STALE: _needs_stale_prices(chain, search),
        TOO_GOOD: bool(plan.supplied_columns(chain.bars.columns)) and _too_good(chain, search[0]),
    }
    return tuple(doubt for doubt, applies in doubts.items() if applies)
