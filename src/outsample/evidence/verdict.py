"""The verdict, and its reasons in plain words."""

from dataclasses import dataclass
from typing import Literal

from outsample.core.wording import counted

Result = Literal["edge", "no_edge", "inconclusive", "leak"]

LEVEL = 0.025
FEWEST_BETS = 10
FEWEST_DAYS = 10


@dataclass(frozen=True)
class Findings:
    """All that the verdict rests on."""

    days: int
    bets: float
    trades: int
    total_return: float
    return_before_costs: float | None
    """None where it compounds past the largest float."""
    p_net: float
    p_timing: float
    trials: int = 1
    """How many studies the p-values allow for."""
    leaks: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Reasons why a passing test would not be believed."""
    trusted: tuple[str, ...] = ()
    """Supplied columns, whose timing cannot be checked."""


@dataclass(frozen=True)
class Verdict:
    result: Result
    p_value: float | None
    reasons: tuple[str, ...]
    days: int
    bets: float


def judge(found: Findings) -> Verdict:
    if found.leaks:
        reasons = [*found.leaks, "No figure of this run can be believed until that is mended."]
        return Verdict("leak", None, tuple(reasons), found.days, found.bets)
    p_value = max(found.p_net, found.p_timing)
    result, reasons = _decide(found, p_value)
    if found.trials > 1 and found.total_return > 0:
        reasons.append(
            f"The p-value allows for all {found.trials:,} studies run on this market and these "
            "dates, since the best of many looks good by luck."
        )
    if found.trusted:
        names = ", ".join(f"'{name}'" for name in found.trusted)
        reasons.append(
            f"This rests on {names} being known at the end of each row's bar, which cannot be "
            "proved from the file. If the values came later, set a delay."
        )
    return Verdict(result, p_value, tuple(reasons), found.days, found.bets)


def _decide(found: Findings, p_value: float) -> tuple[Result, list[str]]:
    if not found.trades:
        return "inconclusive", [
            "The rule made no trade at all, so there is nothing to test. "
            "No forecast was strong enough for it to act on."
        ]
    account = _account(found, p_value)
    if found.bets < FEWEST_BETS:
        return "inconclusive", [
            f"The position changed so seldom that it amounts to {found.bets:.1f} independent "
            f"bets. It takes {FEWEST_BETS} to tell skill from luck.",
            *account[:1],
        ]
    if found.days < FEWEST_DAYS:
        return "inconclusive", [
            f"The test covers only {counted(found.days, 'day')}. "
            f"It takes {FEWEST_DAYS} to measure luck.",
            *account[:1],
        ]
    if p_value > LEVEL or found.total_return <= 0:
        return "no_edge", account
    return ("inconclusive", [*found.doubts, *account]) if found.doubts else ("edge", account)


def _account(found: Findings, p_value: float) -> list[str]:
    """What was made or lost, and then what the test says of it."""
    verb = "made" if found.total_return > 0 else "lost"
    outcome = (
        f"After costs the strategy {verb} {abs(found.total_return):,.1%} "
        f"over {found.days:,} test days."
    )
    if found.total_return <= 0:
        if found.return_before_costs is None:
            return [outcome, "Without costs it would have made more than can be counted."]
        if found.return_before_costs > 0:
            return [outcome, f"Without costs it would have made {found.return_before_costs:,.1%}."]
        return [outcome, "It lost money before costs too."]
    needed = f"An edge needs {LEVEL:.1%} or less."
    if found.p_net > LEVEL:
        return [outcome, f"Luck alone does as well {_how_often(p_value)}. {needed}"]
    if found.p_timing > LEVEL:
        return [
            outcome,
            "The profit is only the market's own move: against holding the same average "
            f"position throughout, luck alone does as well {_how_often(p_value)}. {needed}",
        ]
    return [
        outcome,
        f"Luck alone does as well {_how_often(p_value)}, and the market's own move does not "
        "explain the profit.",
    ]


def _how_often(p_value: float) -> str:
    return "under 0.1% of the time" if p_value < 0.001 else f"{p_value:.1%} of the time"
