"""Results in each test period, and along each path through them."""

from outsample.report import formats
from outsample.report.blocks import Column, Section, Table, Text
from outsample.study.run import Run

PERIODS_GUIDE = "A real edge shows in most test periods, while luck tends to come from one."
FOLD_COLUMNS: list[Column] = [
    ("fold", "Fold", formats.count),
    ("total_return", "Return", formats.gain),
    ("sharpe", "Sharpe", formats.decimal),
    ("trades", "Trades", formats.count),
    ("score", "Correlation", formats.correlation),
    ("test_start", "From", formats.date),
    ("test_end", "To", formats.date),
    ("train_rows", "Training rows", formats.count),
    ("test_rows", "Test rows", formats.count),
]
PATH_COLUMNS: list[Column] = [
    ("path", "Path", formats.count),
    *FOLD_COLUMNS[1:3],
    ("max_drawdown", "Worst drawdown", formats.share),
    ("trades", "Trades", formats.count),
]


def folds(run: Run) -> Section | None:
    """Each test period on its own."""
    if (results := run.table("folds")) is None or results.height < 2:
        return None
    return Section("Results by fold", PERIODS_GUIDE, [Table.of(results, FOLD_COLUMNS)])


def paths(run: Run) -> Section | None:
    """Each way of putting a combinatorial split's folds together into one history."""
    if (results := run.table("paths")) is None:
        return None
    gained = (results["total_return"] > 0).sum()
    remarks = [
        f"{gained:,} of {results.height:,} paths made money. They trade the same prices, so "
        "they are not independent tests.",
        "The verdict and the rest of this report's trades and scores show path 1.",
    ]
    guide = "Each path tests every period once, with other models: a real edge shows on most."
    return Section("Paths", guide, [Table.of(results, PATH_COLUMNS), Text(remarks)])


def blocks(run: Run) -> Section | None:
    """Equal blocks of time, for a supplied forecast, which has no folds."""
    if (results := run.table("blocks")) is None or results.height < 2:
        return None
    columns = [
        ("fold", "Block", formats.count),
        *(c for c in FOLD_COLUMNS[1:] if c[0] != "train_rows"),
    ]
    return Section("Results by block of time", PERIODS_GUIDE, [Table.of(results, columns)])
