"""The study's schema, for people and for editors. No step is imported here: see `described`."""

from outsample.study.reference.described import described_schema
from outsample.study.reference.editors import editor_schema
from outsample.study.reference.page import reference_page

__all__ = ["described_schema", "editor_schema", "reference_page"]
