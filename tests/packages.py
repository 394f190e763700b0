"""Builds .xlsx packages from XML written by hand, and looks inside saved ones."""

import io
import zipfile

from formulacl.formula.text import shifted
from formulacl.sheet.address import Rect, cell_name
from formulacl.xlsx.reader import read_book
from formulacl.xlsx.writer import write_book

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
MIME = "application/vnd.openxmlformats-officedocument.spreadsheetml"
NAMESPACES = f'xmlns="{MAIN}" xmlns:r="{OFFICE}"'
SHEET = "xl/worksheets/sheet1.xml"


def relationships(targets):
    """From targets by kind, which is also the id."""
    items = (
        f'<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{part}"/>'
        for kind, part in targets.items()
    )
    return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(items)}</Relationships>'


def parts_of(rows="", *, before="", after="", strings=None, workbook="", table=None, **related):
    """One sheet, "Data". `related` gives further parts of the workbook, by their kind of relationship."""
    if strings is not None:
        related["sharedStrings"] = f'<sst xmlns="{MAIN}">{strings}</sst>'
    kinds = {
        SHEET: "worksheet",
        "xl/workbook.xml": "sheet.main",
        **{f"xl/{kind}.xml": kind for kind in related},
    }
    parts = {f"xl/{kind}.xml": xml for kind, xml in related.items()}
    if table:
        after += '<tableParts count="1"><tablePart r:id="table"/></tableParts>'
        kinds["xl/tables/table1.xml"], parts["xl/tables/table1.xml"] = "table", table
        parts["xl/worksheets/_rels/sheet1.xml.rels"] = relationships({"table": "../tables/table1.xml"})
    overrides = (
        f'<Override PartName="/{part}" ContentType="{MIME}.{kind}+xml"/>' for part, kind in kinds.items()
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{"".join(overrides)}</Types>',
        "_rels/.rels": relationships({"officeDocument": "xl/workbook.xml"}),
        "xl/workbook.xml": f'<workbook {NAMESPACES}><sheets><sheet name="Data" sheetId="1" r:id="worksheet"/>'
        f"</sheets>{workbook}</workbook>",
        "xl/_rels/workbook.xml.rels": relationships(
            {"worksheet": "worksheets/sheet1.xml", **{kind: f"{kind}.xml" for kind in related}}
        ),
        SHEET: f"<worksheet {NAMESPACES}>{before}<sheetData>{rows}</sheetData>{after}</worksheet>",
        **parts,
    }


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows_of(**cells):
    """Rows from each cell's content by its address. A pair is further attributes and the content."""
    rows = {}
    for address in sorted(cells, key=Rect.parse):
        attributes, content = cells[address] if isinstance(cells[address], tuple) else ("", cells[address])
        cell = f'<c r="{address}"{attributes and " " + attributes}>{content}</c>'
        rows.setdefault(Rect.parse(address).bottom, []).append(cell)
    return "".join(f'<row r="{number}">{"".join(row)}</row>' for number, row in rows.items())


def read(parts):
    return read_book(zipped(parts), "book.xlsx")


def book_of(rows="", **options):
    return read(parts_of(rows, **options))


def saved(book):
    file = io.BytesIO()
    write_book(book, file)
    return file.getvalue()


def values_of(book, sheet=0):
    """Every cell that is not blank, by address."""
    return {
        cell_name(row, number): value
        for number, column in book.sheets[sheet].columns.items()
        for row, value in enumerate(book.strings.unbox_all(column.current()), column.top)
        if value is not None
    }


def groups_of(book):
    """The formula in the first cell of each group, by range."""
    return {str(group.rect): shifted(group.formula, *group.rect[:2]) for group in book.sheets[0].groups}
