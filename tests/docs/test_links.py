import re
from functools import cache
from itertools import pairwise

import pytest
from manual import DOCS, PAGES, ROOT, tokens


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target and "://" not in target]


@cache
def anchors(page):
    """As GitHub makes them."""
    headings = (text for tag, text in pairwise(tokens(page)) if tag.type == "heading_open")
    plain = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in plain}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    def leads(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target.resolve()))

    assert [link for link in links(page) if not leads(link)] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links(ROOT / "README.md")}
    assert set(DOCS.glob("*.md")) - listed == set()


def test_every_example_is_described():
    examples = {path.stem for path in ROOT.glob("src/outsample/study/examples/*.yaml")}
    assert anchors(DOCS / "examples.md") == {"examples", *examples}
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert {name for name in examples if f"| `{name}` |" not in readme} == set()
