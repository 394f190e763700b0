"""From the text that INDIRECT is given to a resolved reference."""

from __future__ import annotations

import functools

from formulacl.errors import FormulaclError
from formulacl.formula.nodes import Area, Call, Corners, Literal, Name, Node, Operation, Ref, TableRef, walk
from formulacl.formula.parser import parse
from formulacl.formula.resolve import ANYWHERE, resolve
from formulacl.formula.structured import THIS_ROW, column_named
from formulacl.functions.core.context import Context
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula
from formulacl.sheet.values import CellError


def _only_names_cells(node: Node) -> bool:
    if isinstance(node, Operation):
        return node.operator in (":", "()", "{}")
    if isinstance(node, Ref):
        return node.last_sheet is None
    return isinstance(node, Area | Name | TableRef) or (isinstance(node, Call) and node.name == "ANCHORARRAY")


def _pinned(node: Node) -> Node:
    """Text names the same cells wherever the formula stands."""
    if isinstance(node, Ref):
        return Ref(Corners.fixed(node.corners.at(0, 0)), node.sheet)
    return node.with_children(tuple(map(_pinned, node.children)))


@functools.lru_cache(maxsize=4096)
def _parsed(text: str) -> Node | None:
    if text.startswith(("=", "(")):
        return None
    try:
        tree = parse(Formula(text, 0, 0))
    except FormulaclError:
        return None
    return _pinned(tree) if all(map(_only_names_cells, walk(tree))) else None


def reference_tree(text: str, context: Context) -> Node | None:
    """None unless the text is an address, or a name or table part that stands for one."""
    tree = _parsed(text)
    if tree is None:
        return None
    try:
        tree = resolve(tree, context.book, context.sheet.index, Rect.cell(context.row, context.column))
    except FormulaclError:  # such as another workbook, which Excel too finds only while it is open
        return None
    return tree if all(map(_only_names_cells, walk(tree))) else None


def fixed_place(text: str, book: Book, sheet: int) -> tuple[int, Rect] | CellError | None:
    """What the text names from any cell of a sheet. None if that depends on the cell, or on a spill."""
    if (column := column_named(text, book)) is not None:
        return column
    written = _parsed(text)
    if written is None:
        return CellError.REF
    if any(
        type(node) is TableRef and (node.table is None or node.items == THIS_ROW) for node in walk(written)
    ):
        return None
    try:
        tree = resolve(written, book, sheet, ANYWHERE)
    except FormulaclError:
        return CellError.REF
    if type(tree) is Literal:
        return CellError.REF
    return (tree.sheet, tree.corners.at(0, 0)) if type(tree) is Area and tree.corners.is_fixed else None
