from dataclasses import replace

import pytest

from outsample.evidence.verdict import Findings, judge

STRONG = Findings(
    days=500,
    bets=80,
    trades=90,
    total_return=0.4,
    return_before_costs=0.5,
    p_net=0.001,
    p_timing=0.025,
)


@pytest.mark.parametrize(
    ("change", "result", "words"),
    [
        ({}, "edge", "made 40.0%"),
        ({"p_net": 0.026}, "no_edge", "2.6% of the time"),
        ({"p_timing": 0.4}, "no_edge", "only the market's own move"),
        ({"total_return": -0.05}, "no_edge", "would have made 50.0%"),
        ({"total_return": -0.2, "return_before_costs": -0.1}, "no_edge", "before costs too"),
        ({"bets": 9.9}, "inconclusive", "9.9 independent bets"),
        ({"days": 5}, "inconclusive", "covers only 5 days"),
        ({"trades": 0}, "inconclusive", "no trade at all"),
        ({"doubts": ("A doubt.",)}, "inconclusive", "A doubt."),
        ({"doubts": ("A doubt.",), "p_net": 0.5}, "no_edge", "Luck alone"),
        ({"trusted": ("funding",)}, "edge", "rests on 'funding'"),
    ],
)
def test_verdict(change, result, words):
    verdict = judge(replace(STRONG, **change))
    assert verdict.result == result
    assert words in " ".join(verdict.reasons)
