"""The top of the report: whether there is an edge, how sure that is, and why."""

from outsample.core.wording import counted
from outsample.evidence.remarks import TRAILS
from outsample.evidence.verdict import LEVEL
from outsample.report import formats
from outsample.report.blocks import Headline
from outsample.study.run import Run

ANSWERS = {
    "edge": ("Edge", "good"),
    "no_edge": ("No edge", "plain"),
    "inconclusive": ("Inconclusive", "unsure"),
    "leak": ("Leak", "bad"),
}


def headline(run: Run) -> Headline:
    """The verdict, its reasons and the key figures."""
    summary = run.summary
    verdict, backtest = summary["verdict"], summary["backtest"]
    answer, tone = ANSWERS[verdict["result"]]
    span = f"{formats.date(backtest['start'])} to {formats.date(backtest['end'])}"
    trials = counted(summary["trials"], "trial").replace(" ", "\N{NO-BREAK SPACE}")
    trails = TRAILS in summary["evidence"]["remarks"] and verdict["result"] != "leak"
    return Headline(
        name=summary["name"],
        scope=f"{formats.symbols(summary['data']['symbols'])} · tested from {span} · {trials}",
        answer=answer,
        tone=tone,
        certainty=certainty(verdict["result"], verdict["p_value"]),
        reasons=[*verdict["reasons"], TRAILS] if trails else verdict["reasons"],
        figures=[
            ("Net return", formats.gain(backtest["total_return"])),
            ("Buy and hold", formats.gain(backtest["buy_and_hold_return"])),
            ("Sharpe ratio", formats.decimal(backtest["sharpe"])),
            ("Worst drawdown", formats.share(backtest["max_drawdown"])),
            ("Trades", formats.count(backtest["trades"])),
            ("Break-even cost", formats.basis_points(backtest["break_even_bps"])),
        ],
    )


def certainty(result: str, p_value: float | None) -> str:
    # A small p-value must not lend weight to a result that the verdict sets aside.
    if result == "leak":
        return "This study sees the future, so none of the figures below can be believed."
    if result == "inconclusive" or p_value is None:
        return "This run cannot tell skill from luck."
    return f"The p-value is {p_value:.3g}, and an edge needs {LEVEL} or less."
