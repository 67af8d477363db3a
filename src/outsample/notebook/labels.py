"""A figure of labels, to look at before studying them."""

from typing import Any

from pydantic import TypeAdapter

from outsample.core.errors import InputError, suggest
from outsample.data import as_bars
from outsample.labels import Label
from outsample.report.plots import THEME
from outsample.report.sections.labels import draw_labels
from outsample.study.tables import label_marks

MOST_MARKS = 10_000


def plot_labels(bars: Any, label: Label | str | dict[str, Any], symbol: str | None = None) -> Any:
    """A Plotly figure of `label` over the close of one symbol, by default the first.

    The label is a step, or written as in a study. Past 10,000, an even sample is marked.
    """
    from plotly.graph_objects import Figure

    written = {"kind": label} if isinstance(label, str) else label
    step: Label = TypeAdapter(Label).validate_python(written)
    bars = as_bars(bars)
    symbols = bars["symbol"].unique(maintain_order=True).to_list()
    if symbol is not None and symbol not in symbols:
        raise InputError(f"The bars have no symbol '{symbol}'. {suggest(symbol, symbols)}")
    own = bars.filter(symbol=symbol or symbols[0])
    marks = label_marks(step, own, step.compute(own), MOST_MARKS).filter("sampled")
    return Figure(draw_labels(own, marks)).update_layout(
        template={"layout": THEME}, plot_bgcolor="white"
    )
