"""A table's part follows a move."""

from __future__ import annotations

from formulacl.errors import InputError
from formulacl.formula.following import Move
from formulacl.formula.shifting import Shift
from formulacl.sheet.book import Table
from formulacl.xlsx.editing import Editor, quote
from formulacl.xlsx.lines import shift_filters
from formulacl.xlsx.pivotmoves import has_slicers
from formulacl.xlsx.relationships import read_relationships
from formulacl.xlsx.revision import Revision
from formulacl.xlsx.rules import follow_element, prune
from formulacl.xlsx.tableparts import set_range

_CALCULATED, _TOTAL = "calculatedColumnFormula", "totalsRowFormula"


def follow_in_table(editor: Editor, move: Move, home: str) -> None:
    """Where formulas in the table's cells change, saving takes these from the cells again."""
    for node in editor.root.walk(_CALCULATED, _TOTAL):
        editor.rewrite(node, None, move.followed(node.text, home, relative_too=False))


def _source_part(revision: Revision, table: Table) -> str:
    tables = revision.package.sheets[table.sheet].tables
    return next(part for part, source in tables.items() if source.name == table.name)


def calculated_columns(revision: Revision, table: Table) -> list[int]:
    nodes = revision.edit(_source_part(revision, table)).root.walk("tableColumn")
    return [column for column, node in enumerate(nodes, table.rect.left) if node.find(_CALCULATED)]


def shift_table(revision: Revision, shift: Shift, old: Table, new: Table | None) -> None:
    """None removes the table."""
    part, sheets = _source_part(revision, old), revision.package.sheets
    editor, source = revision.edit(part), sheets[old.sheet]
    if new is None or new.rect.width != old.rect.width:
        if editor.root.get("tableType", "worksheet") != "worksheet" and new:
            raise InputError(f"the columns of the table {old.name} are those of a query")
        if has_slicers(revision) and (new is None or shift.count < 0):
            raise InputError(f"a slicer may filter the table {old.name}, and cannot follow")
    tables = {key: table for key, table in (source.tables | {part: new}).items() if table}
    sheets[old.sheet] = source._replace(tables=tables)
    if new is None:
        _remove_table(revision, source.part, part)
        return
    for node in editor.root.walk("sortState", "sortCondition"):
        follow_element(editor, node, shift, shift.sheet)
    prune(editor)
    shift_filters(editor, shift)
    set_range(editor, new)
    if new.totals_rows != old.totals_rows:
        editor.set(editor.root, "totalsRowCount", None)
        for node in editor.root.walk(_TOTAL):
            editor.remove(node)
        for node in (node for node in editor.root.walk("tableColumn") if node.find(_TOTAL)):
            editor.set(node, "totalsRowFunction", None)
    if new.rect.width != old.rect.width:
        _shift_columns(editor, shift, old, new)


def _shift_columns(editor: Editor, shift: Shift, old: Table, new: Table) -> None:
    nodes, first = editor.root.walk("tableColumn"), max(shift.at - old.rect.left, 0)
    for listing in editor.root.find_all("tableColumns"):
        editor.set(listing, "count", len(new.columns))
    for node in nodes[first : first + max(old.rect.width - new.rect.width, 0)]:
        editor.remove(node)
    names = new.columns[first : first + max(shift.count, 0)]
    for identifier, name in enumerate(names, max(node.number("id") for node in nodes) + 1):
        editor.insert_before(nodes[first], f'<tableColumn id="{identifier}" name={quote(name)}/>')


def _remove_table(revision: Revision, sheet_part: str, part: str) -> None:
    editor, related = revision.edit(sheet_part), read_relationships(revision.package.archive, sheet_part)
    for node in editor.root.walk("tablePart"):
        if node.relationship_id in related and related[node.relationship_id].part == part:
            editor.remove(node)
    prune(editor)
    revision.remove(part, sheet_part)
