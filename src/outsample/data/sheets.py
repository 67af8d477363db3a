"""A workbook's first sheet of prices becomes a table."""

import logging
import re
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import polars as pl

from outsample.data.archives import DAMAGE
from outsample.data.layouts import find_layout, is_data
from outsample.data.limits import MOST_SHEET_CELLS, refuse_bomb, refuse_over
from outsample.data.origin import Origin

# The address of a cell with a value. Only one beyond column Z can make a sheet too large.
_FAR_COLUMN = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^/>]*>')
_ROW = re.compile(rb'<c r="[A-Z]+(\d{1,9})"[^/>]*>')

# It warns of every empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def sheet_table(file: Path, origin: Origin) -> pl.DataFrame:
    import fastexcel

    try:
        if is_zipfile(file):
            _refuse_oversized(file, origin)
        book = fastexcel.read_excel(file)
        for name in book.sheet_names:
            text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            head = [_cells(row) for row in text.head(200).iter_rows()]
            if not any(map(is_data, head)):
                continue
            layout, end = find_layout(head), text.height
            while layout.is_footer(_cells(text.row(end - 1))):
                end -= 1
            # Numbers lose digits as text, so they are read again as they are.
            length = end - layout.start
            typed = book.load_sheet(
                name,
                header_row=None,
                skip_rows=layout.start,
                n_rows=length,
                schema_sample_rows=None,
            ).to_polars()
            if len(book.sheet_names) > 1:
                origin.note(f"Read the sheet '{name}', the first with prices, and no other.")
            pairs = zip(layout.names, typed, text.slice(layout.start, length), strict=False)
            return pl.DataFrame({n: a if a.dtype.is_numeric() else b for n, a, b in pairs})
    except (fastexcel.FastExcelError, *DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise origin.refusal(f"cannot be read ({cause}). Save it again, or as CSV.") from error
    raise origin.refusal("no sheet has rows with a time and a price. Give a table of prices.")


def _refuse_oversized(file: Path, origin: Origin) -> None:
    """A sheet is unpacked whole, with room for every cell up to its furthest, empty or not."""
    with ZipFile(file) as book:
        unpacked = sum(part.file_size for part in book.infolist())
        refuse_bomb(unpacked, file.stat().st_size, "save the sheet as CSV", origin)
        for part in book.infolist():
            if "worksheets/" in part.filename and not part.flag_bits & 1:
                remedy = "Delete the cells that lie far from the table."
                refuse_over(MOST_SHEET_CELLS, _extent(book.read(part)), "cells", remedy, origin)


def _extent(sheet: bytes) -> int:
    columns = set(_FAR_COLUMN.findall(sheet))
    if not columns:
        return 0
    width = max(sum((code - 64) * 26**n for n, code in enumerate(each[::-1])) for each in columns)
    return int(width * max((int(cell[1]) for cell in _ROW.finditer(sheet)), default=0))


def _cells(row: tuple[str | None, ...]) -> list[str]:
    return [(cell or "").strip() for cell in row]
