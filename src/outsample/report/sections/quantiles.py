"""Whether forecast quantiles held what they promised."""

from typing import Any

from outsample.report import formats
from outsample.report.blocks import Block, Section, Table, Text
from outsample.report.formats import Format
from outsample.study.run import Run


def coverage(run: Run) -> Section | None:
    """The share of outcomes inside each band and below each quantile."""
    forecast = run.summary["forecast"]
    if "quantiles" not in forecast:
        return None
    rows = [
        _row(f"Inside the {_percent(band['nominal'])} band", band["coverage"], formats.share)
        for band in forecast["bands"]
    ] + [
        _row(f"Below the {_percent(each['level'])} quantile", each["coverage"], formats.share)
        for each in forecast["quantiles"]
    ]
    guide = "An honest 90% band holds about 90% of outcomes. More is too wide, and less too narrow."
    return Section("Coverage", guide, [Table(["Outcomes", "Model", "Baseline"], rows)], wide=False)


def pinball(run: Run) -> Section | None:
    """The loss of each quantile, and their mean."""
    forecast = run.summary["forecast"]
    if "quantiles" not in forecast:
        return None
    show = formats.price if forecast["of_price"] else formats.precise
    rows = [_row(_percent(each["level"]), each["pinball"], show) for each in forecast["quantiles"]]
    rows.append(_row("Mean", forecast["scores"]["pinball"], show))
    blocks: list[Block] = [Table(["Quantile", "Model", "Baseline"], rows)]
    if forecast["of_price"]:
        blocks.append(Text(["Losses are in the price's units."]))
    guide = "Lower is better. The baseline forecasts the quantiles that the training labels had."
    return Section("Pinball loss", guide, blocks, wide=False)


def _row(name: str, pair: dict[str, Any], show: Format) -> list[str]:
    return [name, show(pair["model"]), show(pair["baseline"])]


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"
