"""Lookups that bisect data which is not sorted."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from formulacl.audit.formulas import Formulas, Knowledge
from formulacl.audit.lint.findings import Finding
from formulacl.audit.regions import stored_part
from formulacl.formula.nodes import Area, Call, Literal, Node
from formulacl.functions.core.collation import sort_key
from formulacl.functions.core.traits import Form
from formulacl.sheet.address import ROWS, Rect
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import Value

_ASCENDING, _DESCENDING = 1, -1
# The place of the argument that chooses the search, and the order that each of its values needs.
_MODES: dict[Form | None, tuple[int, dict[Value, int]]] = {
    Form.VLOOKUP: (3, {None: _ASCENDING, 1: _ASCENDING}),
    Form.HLOOKUP: (3, {None: _ASCENDING, 1: _ASCENDING}),
    Form.LOOKUP: (3, {None: _ASCENDING}),
    Form.MATCH: (2, {None: _ASCENDING, 1: _ASCENDING, -1: _DESCENDING}),
    Form.XMATCH: (3, {2: _ASCENDING, -2: _DESCENDING}),
    Form.XLOOKUP: (5, {2: _ASCENDING, -2: _DESCENDING}),
}


def unsorted_lookups(knowledge: Knowledge) -> Iterator[Finding]:
    searches: dict[tuple[int, Rect, int, type], list[tuple[Formulas, Call]]] = {}
    for formulas, calls in knowledge.calls_on_ranges.items():
        for call in calls:
            if search := _search(knowledge, formulas, call):
                searches.setdefault(search, []).append((formulas, call))
    for (index, line, order, kind), users in searches.items():
        sheet = knowledge.book.sheets[index]
        if fault := _first_out_of_order(sheet, line, order, kind):
            direction = "ascending" if order == _ASCENDING else "descending"
            for formulas, call in users:
                message = (
                    f"{call.name} needs {sheet.label(line)} in {direction} order, which {fault} breaks; "
                    "sort it, or ask for an exact match"
                )
                own = knowledge.book.sheets[formulas.sheet]
                yield Finding.at(own, formulas.group.rect, "unsorted-lookup", message)


def _search(knowledge: Knowledge, formulas: Formulas, call: Call) -> tuple[int, Rect, int, type] | None:
    """In the group's first cell: the sheet and line that it bisects, their order, and the type of its key."""
    form, first = knowledge.functions[call.name].form, formulas.group.rect.first
    if form not in _MODES or type(table := call.arguments[1]) is not Area:
        return None

    def value(node: Node) -> Value:
        found: Value = node.value if type(node) is Literal else knowledge.value(node, formulas.sheet, *first)
        return found

    place, orders = _MODES[form]
    # An argument that is there but empty is 0.
    order = orders.get(value(call.arguments[place]) or 0 if place < len(call.arguments) else None)
    key = call.arguments[0]
    if order is None or (type(key) is Literal and _is_past_all(key.value)):
        return None
    rect = table.corners.at(*first)
    across = form is Form.HLOOKUP or (form is not Form.VLOOKUP and rect.width > rect.height)
    line = rect._replace(bottom=rect.top + 1) if across else rect._replace(right=rect.left + 1)
    return table.sheet, line, order, str if isinstance(value(key), str) else float


def _is_past_all(key: Value) -> bool:
    """Such a key asks for the last entry, in any order."""
    return key.lower().startswith("zz") if isinstance(key, str) else isinstance(key, float) and key >= 1e15


def _first_out_of_order(sheet: Sheet, line: Rect, order: int, kind: type) -> Rect | None:
    """Entries of other types are passed over, as the search does. A whole column has a heading."""
    if not (rect := stored_part(sheet, line)):
        return None
    values = sheet.strings.unbox_all(sheet.read(rect).ravel())
    entries: list[tuple[Any, tuple[int, int]]] = [
        (sort_key(str(value)) if kind is str else value, cell)
        for value, cell in zip(values, rect.cells(), strict=True)
        if type(value) is kind and value != ""
    ]
    for (before, _), (after, cell) in itertools.pairwise(entries[kind is str and line.height == ROWS :]):
        if after < before if order == _ASCENDING else after > before:
            return Rect.cell(*cell)
    return None
