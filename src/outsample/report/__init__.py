"""A run becomes one HTML file that opens offline. Nothing here computes a statistic."""

from pathlib import Path

from outsample.report.comparison import write_comparison
from outsample.report.page import write_page
from outsample.report.sections import SECTIONS
from outsample.report.sections.verdict import headline
from outsample.study.run import Run

__all__ = ["write_comparison", "write_report"]


def write_report(run: Run, path: Path) -> None:
    """Write the verdict, and every section that applies to `run`, to `path`."""
    sections = [section for build in SECTIONS if (section := build(run))]
    write_page(path, headline(run), sections)
