"""Gathering from a finished chain what the verdict rests on."""

from outsample.evidence.daily import effective_bets
from outsample.evidence.significance import p_values
from outsample.evidence.verdict import Findings, Verdict, judge
from outsample.features import Columns
from outsample.models import Given
from outsample.study.chain import Chain


def judge_chain(chain: Chain) -> Verdict:
    daily, outcome = chain.daily, chain.outcome
    p_net, p_timing = (
        float(p_values(daily.select(name).to_numpy(), daily.height)[0])
        for name in ("net", "timing")
    )
    return judge(
        Findings(
            days=daily.height,
            bets=effective_bets(chain.bars, outcome.exposure),
            trades=outcome.trades.height,
            total_return=outcome.statistics["total_return"],
            return_before_costs=chain.at_cost(0).statistics["total_return"],
            p_net=p_net,
            p_timing=p_timing,
            trusted=supplied_columns(chain),
        )
    )


def supplied_columns(chain: Chain) -> tuple[str, ...]:
    """The columns of the user's file that reach the forecast."""
    plan = chain.plan
    names = [name for step in plan.features if isinstance(step, Columns) for name in step.names]
    if isinstance(plan.model, Given) and plan.model.column not in chain.problem.samples.names:
        names.append(plan.model.column)
    return tuple(dict.fromkeys(names))
