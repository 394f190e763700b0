"""Keeps a table's part in step with its cells, since Excel repairs a file in which they disagree."""

from __future__ import annotations

import re
from collections import Counter

from formulacl.errors import InputError
from formulacl.formula.nodes import TableRef
from formulacl.formula.structured import DATA, write_table_ref
from formulacl.formula.text import shifted
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book, Table
from formulacl.sheet.groups import Kind
from formulacl.sheet.sheet import Sheet
from formulacl.xlsx.editing import Editor, Element, quote
from formulacl.xlsx.markup import unescape
from formulacl.xlsx.revision import Revision

_SUBTOTALS = {
    "101": "average",
    "102": "countNums",
    "103": "count",
    "104": "max",
    "105": "min",
    "107": "stdDev",
    "109": "sum",
    "110": "var",
}


def update_table(revision: Revision, book: Book, part: str, source: Table) -> None:
    table = book.tables.get(source.name.casefold(), source)
    table = table._replace(columns=_headings(book, table))
    sheet = book.sheets[table.sheet]
    edits = [met for rect in sheet.edited if (met := rect.overlap(table.rect))]
    if table == source and not edits:
        return
    editor = revision.edit(part)
    if table.rect != source.rect:
        set_range(editor, table)
        for node in editor.root.walk("sortState"):  # it records how the old rows were sorted
            editor.remove(node)
    for column, node in enumerate(editor.root.walk("tableColumn")[: len(table.columns)], table.rect.left):
        name = table.columns[column - table.rect.left]
        if name != unescape(node.get("name")):
            editor.set(node, "name", name)
        body = table.body._replace(left=column, right=column + 1)
        calculated = total = ""
        if any(map(body.overlap, edits)):
            calculated = _update_calculated(editor, node, sheet, body)
        if table.totals_rows and any(rect.holds(body.bottom, column) for rect in edits):
            total = _update_total(editor, node, sheet, table, column)
        _add_formulas(editor, node, calculated, total)


def _update_calculated(editor: Editor, column: Element, sheet: Sheet, body: Rect) -> str:
    """As in Excel, the column's formula outlasts a few exceptions. Gives the markup of a new one."""
    rows = Counter[tuple[str, bool]]()
    for group in sheet.groups.overlapping(body):
        cells = group.rect.overlap(body) or body
        if group.kind.is_filled or group.rect.size == 1:
            rows[shifted(group.formula, *body[:2]), group.kind is not Kind.FILLED] += cells.height
    old = column.find("calculatedColumnFormula")
    if old and 2 * rows[unescape(old.text), old.get("array") in ("1", "true")] >= body.height:
        return ""
    if old:
        editor.remove(old)
    for (text, is_array), count in rows.most_common(1):
        if count == body.height or (old and 2 * count > body.height):
            return _formula("calculatedColumnFormula", text, is_array)
    return ""


def _update_total(editor: Editor, node: Element, sheet: Sheet, table: Table, column: int) -> str:
    """Gives the markup of a formula that is none of Excel's own totals."""
    for old in node.find_all("totalsRowFormula"):
        editor.remove(old)
    row, function, markup = table.body.bottom, None, ""
    if group := sheet.groups.at(row, column):
        text = shifted(group.formula, row, column)
        own = write_table_ref(TableRef(None, DATA, table.columns[column - table.rect.left]), stored=True)
        usual = re.fullmatch(rf"(?i)SUBTOTAL\((\d+),(?:{re.escape(table.name)})?{re.escape(own)}\)", text)
        function = _SUBTOTALS.get(usual[1] if usual else "", "custom")
        if function == "custom":
            markup = _formula("totalsRowFormula", text, group.kind is not Kind.FILLED)
    label = None if group else sheet.peek(row, column)
    editor.set(node, "totalsRowFunction", function)
    editor.set(node, "totalsRowLabel", label if isinstance(label, str) else None)
    return markup


def _formula(name: str, text: str, is_array: bool) -> str:
    attribute = ' array="1"' if is_array else ""
    return f"<{name}{attribute}>{quote(text)[1:-1]}</{name}>"


def _add_formulas(editor: Editor, column: Element, calculated: str, total: str) -> None:
    """In the order that the schema demands."""
    for markup, later in ((calculated, ("totalsRowFormula",)), (total, ())):
        if markup and (following := column.find(*later, "xmlColumnPr", "extLst")):
            editor.insert_before(following, markup)
        elif markup:
            editor.append(column, markup)


def _headings(book: Book, table: Table) -> tuple[str, ...]:
    """The names of the columns, following the header cells that were edited."""
    sheet, names = book.sheets[table.sheet], list(table.columns)
    header = Rect(table.rect.top, table.rect.left, table.body.top, table.rect.left + len(names))
    for row, column in {
        cell for rect in sheet.edited if (met := rect.overlap(header)) for cell in met.cells()
    }:
        old, new = names[column - header.left], sheet.peek(row, column)
        if new == old:
            continue
        place = f"{sheet.label(Rect.cell(row, column))} heads a column of the table {table.name}"
        if not isinstance(new, str) or not new or sheet.groups.at(row, column):
            raise InputError(f"{place}, so it must hold text for the workbook to be saved")
        names[column - header.left] = new
    if tuple(names) != table.columns and len({name.casefold() for name in names}) < len(names):
        raise InputError(f"two columns of the table {table.name} have the same heading")
    return tuple(names)


def set_range(editor: Editor, table: Table) -> None:
    editor.set(editor.root, "ref", table.rect)
    for node in editor.root.find_all("autoFilter"):
        editor.set(node, "ref", table.rect._replace(bottom=table.body.bottom))
