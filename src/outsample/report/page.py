"""The shells that sections go in: a file that holds all it needs, or a card for a notebook."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from outsample.report.blocks import Headline, Section
from outsample.report.plots import THEME

OPTION = re.compile(r"`([a-z_.]+)`")


def write_page(path: Path, headline: Headline, sections: Sequence[Section]) -> None:
    """Write `sections` under `headline` to `path`."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    page = _render("page.html", headline=headline, sections=sections, theme=THEME, plotly=plotly)
    path.write_text(page, encoding="utf-8")


def card(headline: Headline, sections: Sequence[Section], report: Path | None = None) -> str:
    """A fragment of HTML with no script, so it can hold a `Sketch` but no `Chart`."""
    return _render("card.html", headline=headline, sections=sections, report=report)


def _render(template: str, **values: Any) -> str:
    templates = Environment(
        loader=PackageLoader("outsample.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["options"] = OPTION.split  # Every second part is an option's name.
    return templates.get_template(template).render(values)
