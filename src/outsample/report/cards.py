"""How results show themselves in a notebook: the top of a report, in a few kilobytes."""

from typing import TYPE_CHECKING

import polars as pl
from polars import selectors

from outsample.report import comparison as compared
from outsample.report import formats, plots
from outsample.report.blocks import Headline, Section, Sketch, Table, Text
from outsample.report.formats import Format
from outsample.report.page import card
from outsample.report.sections import results, verdict
from outsample.report.thinning import thin
from outsample.study.comparison import Comparison
from outsample.study.run import Run

if TYPE_CHECKING:
    from outsample.study.predicting import Prediction

STRETCHES = 150
MOST_ROWS = 30


def run_card(run: Run) -> str:
    sections = []
    if (curves := run.table("curves")) is not None:
        lines = [
            (name, colour, curves.select("time", value=column))
            for column, name, colour in reversed(results.CURVES)
            if column in curves.columns
        ]
        sections.append(Section("Equity", results.EQUITY_GUIDE, [_sketch(lines, formats.count)]))
    return card(verdict.headline(run), sections, run.report)


def comparison_card(comparison: Comparison) -> str:
    """A leak's impossible profit would flatten the other curves, so it is left out."""
    honest = comparison.table.filter(~compared.LEAKED)
    ranked = honest.sort("total_return", descending=True)["run"]
    lines = [
        (name, colour, comparison.curves.filter(run=name).select(time="day", value="profit"))
        for name, colour in zip(ranked, plots.THEME["colorway"], strict=False)
    ]
    sections = [compared.runs(comparison)]
    if lines:
        remarks = formats.shown("best", len(lines), comparison.table.height, "runs, leaks aside")
        blocks = _sketch(lines, formats.gain), Text(remarks)
        sections.append(Section("Profit", compared.PROFIT_GUIDE, blocks))
    return card(compared.headline(comparison), sections, comparison.report)


def prediction_card(prediction: "Prediction") -> str:
    judged, latest = prediction.verdict, prediction.latest
    answer, tone = verdict.ANSWERS[judged.result]
    warning = [] if judged.result == "edge" else ["Nothing shows that these positions pay."]
    headline = Headline(
        name="Prediction",
        scope=f"{formats.symbols(latest['symbol'].to_list())} · with the verdict of its run",
        answer=answer,
        tone=tone,
        certainty=verdict.certainty(judged.result, judged.p_value),
        reasons=[*judged.reasons, *warning],
        figures=[],
    )
    cells = latest.head(MOST_ROWS).with_columns(
        selectors.float().round_sig_figs(7), selectors.datetime().dt.strftime("%F %T")
    )
    table = Table(cells.columns, cells.cast(pl.String).fill_null(formats.MISSING).rows())
    rest = formats.shown("first", MOST_ROWS, latest.height, "symbols in `latest`")
    guide = "Each symbol's latest forecast, and the position to hold from the next open."
    return card(headline, [Section("Positions", guide, [table, Text([*rest, *prediction.notes])])])


def _sketch(lines: list[tuple[str, str, pl.DataFrame]], show: Format) -> Sketch:
    """From each line's name, colour and table of `time, value`."""
    thinned = [thin(points, "value", STRETCHES) for _, _, points in lines]
    every = pl.concat(thinned)
    times, values = every["time"], every["value"]
    x = _scaled(pl.col("time").to_physical(), times.to_physical())
    y = _scaled(pl.col("value"), values)
    path = pl.format("{},{}", x, Sketch.size - y).str.join(" ")
    return Sketch(
        [
            (name, colour, points.select(path).item())
            for (name, colour, _), points in zip(lines, thinned, strict=True)
        ],
        (show(values.min()), show(values.max())),
        (formats.date(str(times.min())), formats.date(str(times.max()))),
    )


def _scaled(column: pl.Expr, every: pl.Series) -> pl.Expr:
    """Whole numbers across a sketch. What never varies lies in the middle."""
    low, high = pl.lit(every.min()), pl.lit(every.max())
    return (((column - low) / (high - low)).fill_nan(0.5) * Sketch.size).round().cast(int)
