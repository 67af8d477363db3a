"""Separated text, in any dialect, becomes tables of text."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

import polars as pl
from charset_normalizer import from_bytes

from outsample.data.layouts import Layout, find_layout, is_data, known_names
from outsample.data.limits import LONGEST_LINE, refuse_many_columns
from outsample.data.origin import Origin
from outsample.data.writing import unguard

# Korean's cp949 is left out: a short Chinese header is valid in it, and is then taken for Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp932", "cp1251", "cp1252"]
_SEPARATORS = ",;\t| "
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 200
# A line, which runs on through any line break in a quoted cell.
_LINE = re.compile(
    rb'(?:(?<![^,;\t|\r\n])"(?:[^"]++|"")*+"(?![^,;\t|\r\n])|[^"\r\n]++|")*+(?:\r\n|\r|\n|\Z)'
)


def as_utf8(blocks: Iterator[bytes], origin: Origin) -> Iterator[bytes]:
    """The same text in UTF-8, with no byte-order mark and no empty block."""
    first = next(blocks, b"")
    sample = first
    if len(first) > _HEAD_BYTES:  # Cut between characters.
        sample = first[: first.rfind(b"\n", 0, _HEAD_BYTES) + 1 or _HEAD_BYTES]
        sample = sample[: len(sample) // 2 * 2] if b"\0" in sample else sample
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, steps=1, threshold=10.0)
    # The best match, though valid UTF-8 is never an accident, however odd its symbols look.
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        raise origin.refusal("is not text in an encoding that vendors use. Save it as UTF-8.")
    if match.encoding == "utf_8":
        return filter(None, chain([first.removeprefix(codecs.BOM_UTF8)], blocks))
    texts = codecs.iterdecode(chain([first], blocks), match.encoding, errors="replace")
    return (text.encode() for text in texts)


@dataclass(frozen=True)
class Dialect:
    origin: Origin
    separator: str
    newline: bytes
    layout: Layout
    offset: int
    """Where the data start, in bytes."""

    @classmethod
    def of(cls, first: bytes, origin: Origin) -> "Dialect":
        """From the text's first block."""
        raw = [line[0] for line in islice(_LINE.finditer(first), _HEAD_LINES) if line[0]]
        lines = [line.decode(errors="replace") for line in raw]
        if not "".join(lines).strip():
            raise origin.refusal("is empty. Give a file with at least two bars.")
        if re.match(r"(?i)\s*<(!doctype|html|\?xml)", "".join(lines)):
            raise origin.refusal("is a web page or XML. Download the table again, as CSV.")
        refuse_many_columns(max(map(_most_cells, lines)), origin)
        separator, layout = _split(tuple(lines))
        newline = b"\n" if any(line.endswith(b"\n") for line in raw[:-1] or raw) else b"\r"
        return cls(origin, separator, newline, layout, sum(map(len, raw[: layout.start])))

    def head(self, first: bytes) -> bytes:
        """The first block, up to the end of a line some way into the data."""
        cut = self.offset + _HEAD_BYTES
        for _ in range(_HEAD_LINES):
            cut = first.find(self.newline, cut) + 1
            if not cut or first.count(b'"', self.offset, cut) % 2 == 0:
                break
        return first[:cut] if cut else first

    def pieces(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The data in runs of whole lines, without what lies above and below."""
        held, last_block, skip = b"", b"", self.offset
        for block in blocks:
            cut = last_block.rfind(self.newline) + 1
            piece = held + memoryview(last_block)[:cut]  # The only copy.
            if cut and (b'"' not in piece or piece.count(b'"') % 2 == 0):
                yield piece
                held = last_block[cut:]
            elif len(held := held + last_block) > LONGEST_LINE:
                raise self.origin.refusal(
                    f"has a line or a quote that runs on for over {LONGEST_LINE >> 20} MB. "
                    "Mend the file."
                )
            last_block, skip = block[skip:], 0
        yield self._without_footer(held + last_block)

    def _without_footer(self, text: bytes) -> bytes:
        # Spreadsheets can leave a million empty rows, too many to test one by one.
        filled = len(text.rstrip(f"\r\n {self.separator}".encode()))
        end = text.find(self.newline, filled) + 1 or len(text)
        while end:
            start = text.rfind(self.newline, 0, end - 1) + 1
            line = text[start:end].decode(errors="replace")
            ends_a_cell = line.count('"') % 2 and text.count(b'"', 0, start) % 2
            if ends_a_cell or not self.layout.is_footer(_cells(line, self.separator)):
                break
            end = start
        return text[:end]

    def parse(
        self, piece: bytes, names: Sequence[str], types: Mapping[str, pl.DataType]
    ) -> pl.DataFrame:
        """The named columns of a piece, as text unless `types` says otherwise."""
        schema = {name: types.get(name, pl.String()) for name in self.layout.names}
        if not piece:
            return pl.DataFrame(schema=schema)[list(names)]
        if self.separator == " ":
            piece = re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", piece)
        elif b' "' in piece[:_HEAD_BYTES]:  # Polars sees a quote only right after the separator.
            mark = self.separator.encode()
            piece = piece.replace(mark + b' "', mark + b'"')
        scan = pl.scan_csv(
            piece,
            has_header=False,
            schema=schema,
            separator=self.separator,
            quote_char='"' if b'"' in piece else None,  # A fifth faster with none.
            eol_char=self.newline.decode(),
            encoding="utf8" if piece.isascii() else "utf8-lossy",
            missing_columns="insert",
            raise_if_empty=False,
        )
        try:
            table = _without_repeated_headers(scan.select(names).collect())
        except pl.exceptions.PolarsError as error:
            if re.search("more fields|not specified in schema", str(error)):
                self._refuse_long_row(piece)
            raise
        return unguard(table) if b"'" in piece else table

    def _refuse_long_row(self, piece: bytes) -> None:
        width = len(self.layout.names)
        for match in _LINE.finditer(piece):
            line = match[0].decode(errors="replace").strip("\r\n")
            if (cells := len(_cells(line, self.separator))) > width:
                raise self.origin.refusal(
                    f"the row that starts {line[:60]!r} has {cells:,} cells, and the header has "
                    f"{width:,}. Name every column, and quote any cell that holds a separator."
                )


@lru_cache(64)  # A file is opened once for its head, and again for its rows.
def _split(lines: tuple[str, ...]) -> tuple[str, Layout]:
    marks = [mark for mark in _SEPARATORS if mark == "," or mark in "".join(lines)]
    splits = {mark: [_cells(line, mark) for line in lines] for mark in marks}
    separator = max(marks, key=lambda mark: _fit(splits[mark], mark)) if marks[1:] else marks[0]
    return separator, find_layout(splits[separator])


def _without_repeated_headers(table: pl.DataFrame) -> pl.DataFrame:
    """Files that were joined end to end keep their headers."""
    named = [c for c in table if c.dtype == pl.String and c.name.strip()][:2]
    if not named or not (named[0] == named[0].name).any():
        return table
    return table.filter(named[0].ne_missing(named[0].name) | named[-1].ne_missing(named[-1].name))


def _most_cells(line: str) -> int:
    return max(len(line.split()), *(line.count(mark) + 1 for mark in _SEPARATORS.strip()))


def _cells(line: str, separator: str) -> list[str]:
    text = line.strip("\r\n\x1a").replace("\r\n", " ").replace("\r", " ").replace("\n", " ")
    try:
        row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A cell too long for any header, time or number.
        row = text.split(separator)
    return [cell.strip() for cell in row]


def _fit(rows: Sequence[Sequence[str]], separator: str) -> tuple[bool, bool, bool, int, int]:
    """The right separator finds known names, then rows of data with no other separator left."""
    data = [row for row in rows if is_data(row)]
    names = max(map(known_names, rows))
    cells = "".join(cell for row in data[:5] for cell in row)
    clean = bool(data) and not re.search(r"[;\t|]", cells)
    return names >= 2 and separator != " ", clean and separator != " ", clean, names, len(data)
