"""What a page is made of. Every string here is plain text, which the template escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import polars as pl

from outsample.report.formats import Format

# A Plotly figure, or a part of one, as plain JSON.
Spec = dict[str, Any]
Pairs = Sequence[tuple[str, str]]
# A key, its heading and its format.
Column = tuple[str, str, Format]


@dataclass(frozen=True)
class Chart:
    """Figures by name. Where there are several, the reader picks one from a menu."""

    views: Mapping[str, Spec]
    height: int = 300
    title: str = ""
    kind: ClassVar[str] = "chart"


@dataclass(frozen=True)
class Sketch:
    """Lines that need no script. Each has a name, a colour and its points in a square."""

    lines: Sequence[tuple[str, str, str]]
    levels: tuple[str, str]  # at the bottom and the top
    dates: tuple[str, str]
    size: ClassVar[int] = 999
    kind: ClassVar[str] = "sketch"


@dataclass(frozen=True)
class Table:
    """Rows under a header. The first cell of a row names it."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    kind: ClassVar[str] = "table"

    @classmethod
    def of(cls, frame: pl.DataFrame, columns: Sequence[Column]) -> Self:
        rows = [[show(row[key]) for key, _, show in columns] for row in frame.to_dicts()]
        return cls([heading for _, heading, _ in columns], rows)


@dataclass(frozen=True)
class Facts:
    """Titled lists of names and values, side by side where there is room."""

    groups: Mapping[str, Pairs]
    kind: ClassVar[str] = "facts"


@dataclass(frozen=True)
class Text:
    """Short remarks, one to a line."""

    lines: Sequence[str]
    stressed: bool = False
    title: str = ""
    kind: ClassVar[str] = "text"


@dataclass(frozen=True)
class Code:
    """A listing, folded under its title."""

    title: str
    text: str
    kind: ClassVar[str] = "code"


Block = Chart | Sketch | Table | Facts | Text | Code


@dataclass(frozen=True)
class Section:
    """A title, one sentence on how to read what follows, and the blocks."""

    title: str
    guide: str
    blocks: Sequence[Block]
    wide: bool = True  # otherwise it shares a row with its neighbour


@dataclass(frozen=True)
class Headline:
    """The top of a page: what was tested, the answer, how sure it is, and why."""

    name: str
    scope: str
    answer: str
    tone: str  # "good", "plain", "unsure" or "bad"
    certainty: str
    reasons: Sequence[str]
    figures: Pairs
