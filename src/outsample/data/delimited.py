"""Separated text, in any dialect, becomes tables of text."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import polars as pl
from charset_normalizer import from_bytes

from outsample.data.layouts import Layout, find_layout, is_data, known_names
from outsample.data.origin import Origin
from outsample.data.writing import unguard

# Korean's cp949 is left out: a short Chinese header is valid in it, and is then taken for Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp932", "cp1251", "cp1252"]
_SEPARATORS = ",;\t| "
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 200
_LONGEST_LINE = 1 << 24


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
    separator: str
    newline: bytes
    layout: Layout
    offset: int
    """Where the data start, in bytes."""

    @classmethod
    def of(cls, first: bytes, origin: Origin) -> "Dialect":
        """From the text's first block."""
        raw = first[: _HEAD_BYTES * 16].splitlines(keepends=True)[:_HEAD_LINES]
        lines = [line.decode(errors="replace") for line in raw]
        if not "".join(lines).strip():
            raise origin.refusal("is empty. Give a file with at least two bars.")
        if re.match(r"(?i)\s*<(!doctype|html|\?xml)", "".join(lines)):
            raise origin.refusal("is a web page or XML. Download the table again, as CSV.")
        separator, layout = _split(tuple(lines))
        newline = b"\n" if any(line.endswith(b"\n") for line in raw[:-1] or raw) else b"\r"
        return cls(separator, newline, layout, sum(map(len, raw[: layout.start])))

    def pieces(self, blocks: Iterable[bytes], origin: Origin) -> Iterator[bytes]:
        """The data in runs of whole lines, without what lies above and below."""
        held, last_block, skip = b"", b"", self.offset
        for block in blocks:
            cut = last_block.rfind(self.newline) + 1
            piece = held + memoryview(last_block)[:cut]  # The only copy.
            if cut and (b'"' not in piece or piece.count(b'"') % 2 == 0):
                yield piece
                held = last_block[cut:]
            elif len(held := held + last_block) > _LONGEST_LINE * 4:
                raise origin.refusal("has a line or a quote that never ends. Mend the file.")
            last_block, skip = block[skip:], 0
        held += last_block
        end = len(held)
        while end:
            start = held.rfind(self.newline, 0, end - 1) + 1
            last = _cells(held[start:end].decode(errors="replace"), self.separator)
            if not self.layout.is_footer(last):
                break
            end = start
        yield held[:end]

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
        table = _without_repeated_headers(scan.select(names).collect())
        return unguard(table) if b"'" in piece else table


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


def _cells(line: str, separator: str) -> list[str]:
    text = line.strip("\r\n\x1a").replace("\r", " ")[: csv.field_size_limit() - 1]
    row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _fit(rows: Sequence[Sequence[str]], separator: str) -> tuple[bool, bool, bool, int, int]:
    """The right separator finds known names, then rows of data with no other separator left."""
    data = [row for row in rows if is_data(row)]
    names = max(map(known_names, rows))
    cells = "".join(cell for row in data[:5] for cell in row)
    clean = bool(data) and not re.search(r"[;\t|]", cells)
    return names >= 2 and separator != " ", clean and separator != " ", clean, names, len(data)
