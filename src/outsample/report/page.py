"""The shell of a page: one file that holds its own styles, scripts and data."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from outsample.report.blocks import Headline, Section
from outsample.report.plots import THEME


def write_page(path: Path, headline: Headline, sections: Sequence[Section]) -> None:
    """Write `sections` under `headline` to `path`."""
    templates = Environment(
        loader=PackageLoader("outsample.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    page = templates.get_template("page.html").render(
        headline=headline, sections=sections, theme=THEME, plotly=plotly
    )
    path.write_text(page, encoding="utf-8")
