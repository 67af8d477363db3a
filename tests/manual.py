"""The manual's pages, and what is in them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Each fenced block's language and text."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def file_named(text):
    """The file that a block stands for, if its first line is like `# mine.py`."""
    named = re.match(r"# (\S+\.(?:py|yaml))\n", text)
    return named and Path(named[1])
