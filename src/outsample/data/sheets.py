"""A workbook's first sheet of prices becomes a table."""

from pathlib import Path

import polars as pl

from outsample.data.layouts import find_layout, is_data
from outsample.data.origin import Origin


def sheet_table(file: Path, origin: Origin) -> pl.DataFrame:
    import fastexcel

    try:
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
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise origin.refusal(f"cannot be read ({cause}). Save it again, or as CSV.") from error
    raise origin.refusal("no sheet has rows with a time and a price. Give a table of prices.")


def _cells(row: tuple[str | None, ...]) -> list[str]:
    return [(cell or "").strip() for cell in row]
