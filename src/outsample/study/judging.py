"""Gathering from a finished chain, and the ledger, what the verdict rests on."""

from collections.abc import Sequence
from pathlib import Path

from outsample.evidence.bounce import is_bounce
from outsample.evidence.daily import effective_bets
from outsample.evidence.significance import p_values
from outsample.evidence.verdict import LEVEL, Findings, Verdict, judge
from outsample.models import Given
from outsample.study.audit import Leak
from outsample.study.chain import Chain
from outsample.study.ledger import record, search_of
from outsample.study.trial import Trial, side_by_side

TRAINS_ON_FUTURE = (
    "The test passes, but this split trains on rows that come after those it tests, which "
    "passes by luck far too often. Confirm it with walk_forward."
)
BOUNCE = (
    "The test passes, but the profit looks like bid-ask bounce: it comes from trading against the "
    "last move and is gone one bar later. A real order would pay the spread that it seems to earn."
)


def judge_chain(
    chain: Chain, ledger: Path, leaks: Sequence[Leak] = ()
) -> tuple[Verdict, list[Trial]]:
    """Record the study as a trial. Gives the verdict, and all trials with this one first."""
    trial = Trial.of(chain, leaked=bool(leaks))
    record(trial, ledger)
    search = search_of([trial], ledger)
    p_net, p_timing = (
        float(p_values(side_by_side(search, series), len(trial.days))[0])
        for series in ("net", "timing")
    )
    outcome = chain.outcome
    findings = Findings(
        days=len(trial.days),
        bets=effective_bets(chain.bars, outcome.exposure),
        trades=outcome.trades.height,
        total_return=outcome.statistics["total_return"],
        return_before_costs=chain.rerun(cost_bps=0).statistics["total_return"],
        p_net=p_net,
        p_timing=p_timing,
        trials=len(search),
        leaks=tuple(map(str, leaks)),
        doubts=_doubts(chain) if max(p_net, p_timing) <= LEVEL else (),
        trusted=chain.plan.supplied_columns(chain.bars.columns),
    )
    return judge(findings), search


def _doubts(chain: Chain) -> tuple[str, ...]:
    plan = chain.plan
    on_time, late = (
        float(chain.daily_of(chain.rerun(cost_bps=0, late=late))["timing"].sum())
        for late in (False, True)
    )
    doubts = {
        TRAINS_ON_FUTURE: plan.split.trains_on_future and not isinstance(plan.model, Given),
        BOUNCE: is_bounce(chain.bars, chain.outcome.traded, on_time, late),
    }
    return tuple(doubt for doubt, applies in doubts.items() if applies)
