"""The least that makes an Excel file."""

from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PARTS = {
    "_rels/.rels": f'<Relationships><Relationship Id="rId1" Type="{OFFICE}/officeDocument" '
    'Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook xmlns:r="{OFFICE}"><sheets>'
    '<sheet name="Prices" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": '<Relationships><Relationship Id="rId1" '
    f'Type="{OFFICE}/worksheet" Target="worksheets/sheet1.xml"/></Relationships>',
}


def sheet_xml(rows, more=""):
    """Cells that spell a number are stored as one. `more` is XML for further rows."""
    cells = ("".join(map(_cell, row)) for row in rows)
    body = "".join(f"<row>{row}</row>" for row in cells)
    return f"<worksheet><sheetData>{body}{more}</sheetData></worksheet>"


def write_workbook(file, sheet):
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=6) as book:
        for name, part in (PARTS | {"xl/worksheets/sheet1.xml": sheet}).items():
            book.writestr(name, part)


def _cell(text):
    if text.replace(".", "", 1).isdigit():
        return f"<c><v>{text}</v></c>"
    return f'<c t="inlineStr"><is><t>{escape(text)}</t></is></c>' if text else "<c/>"
