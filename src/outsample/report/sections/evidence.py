"""How far the result can be trusted."""

from outsample.report import formats
from outsample.report.blocks import Facts, Section, Text
from outsample.study.run import Run


def evidence(run: Run) -> Section | None:
    """Left out after a leak, to which its probabilities would only lend weight."""
    summary = run.summary
    if summary["verdict"]["result"] == "leak":
        return None
    found = summary["evidence"]
    low, high = found["sharpe_low"], found["sharpe_high"]
    interval = f"{formats.decimal(low)} to {formats.decimal(high)}"
    accuracy = found["diebold_mariano"] or {}
    groups = {
        "Sharpe ratio": [
            ("From daily returns", formats.decimal(found["sharpe"])),
            ("95% interval", formats.MISSING if low is None else interval),
            ("Probabilistic Sharpe", formats.share(found["probabilistic_sharpe"])),
        ],
        "Allowing for trials": [
            ("Trials counted", formats.count(summary["trials"])),
            ("Best Sharpe by luck", formats.decimal(found["sharpe_of_luck"])),
            ("Deflated Sharpe", formats.share(found["deflated_sharpe"])),
        ],
        "Record and delay": [
            ("Days tested", formats.count(summary["verdict"]["days"])),
            ("Days needed", formats.count(found["days_needed"])),
            ("Effective bets", formats.count(summary["verdict"]["bets"])),
            ("Return one bar late", formats.gain(found["late_return"])),
        ],
        "Against the naive forecast": [
            ("Diebold-Mariano", formats.decimal(accuracy.get("statistic"))),
            ("Its p-value", formats.p_value(accuracy.get("p_value"))),
            ("Echo of the last move", formats.correlation(found["last_move_correlation"])),
        ],
    }
    guide = (
        "A sound result has an interval above zero, a deflated Sharpe over 95%, and more days "
        "tested than needed. These never decide the verdict."
    )
    return Section("Evidence", guide, [Facts(groups), Text(found["remarks"])])
