"""A REF, as Excel's name box takes it, to the cells that it names."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

from formulacl import limits
from formulacl.errors import FormulaSyntaxError, LimitError, UnknownReferenceError
from formulacl.formula.nodes import Area, Call, Name, Node, Ref, TableRef
from formulacl.formula.parser import parse
from formulacl.formula.resolve import resolve
from formulacl.formula.tokens import tokenize
from formulacl.records import NamedTuple
from formulacl.sheet.address import COLUMNS, ROWS, Rect, quote_sheet
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK

_MOST_LISTED = 8


class Place(NamedTuple):
    sheet: Sheet
    rect: Rect
    is_cell: bool = False  # a table column of one row is still a range

    def __str__(self) -> str:
        return self.sheet.label(self.rect)

    def checked(self, limit: int | None = None) -> Place:
        """Itself, unless it has too many cells to read at once."""
        limit = limit or limits.SPANNED_CELLS
        if self.rect.size > limit:
            raise LimitError(f"{self} has {self.rect.size:,} cells, and {limit:,} can be handled at once")
        return self

    def cell_name(self, row: int, column: int) -> str:
        """Counted from its first cell."""
        return self.sheet.label(Rect.cell(self.rect.top + row, self.rect.left + column))

    def bounded(self) -> Place:
        """Whole columns and rows end at the last of their cells that holds something."""
        top, left, bottom, right = self.rect
        if self.rect.height < ROWS and self.rect.width < COLUMNS:
            return self
        last_row, last_column = top, left
        for number, column in self.sheet.columns_in(self.rect):
            start = max(top, column.top)
            cells = column.current()[start - column.top : max(bottom - column.top, 0)]
            if len(filled := (cells != BLANK).nonzero()[0]):
                last_row, last_column = max(last_row, start + int(filled[-1]) + 1), number + 1
        for group in self.sheet.groups.overlapping(self.rect):  # these may not be calculated yet
            last_row, last_column = max(last_row, group.rect.bottom), max(last_column, group.rect.right)
        bottom = last_row if self.rect.height == ROWS else bottom
        right = last_column if self.rect.width == COLUMNS else right
        return self._replace(rect=Rect(top, left, bottom, right))

    def to_fill(self) -> Rect:
        """What one value or formula fills: whole columns and rows go as far as the sheet's cells do."""
        top, left, bottom, right = self.rect
        bottom = max(self.sheet.used_rows, 1) if self.rect.height == ROWS else bottom
        right = max(self.sheet.used_columns, 1) if self.rect.width == COLUMNS else right
        return Rect(top, left, bottom, right)


class Computed(NamedTuple):
    """A spill, or a name that holds a formula: only calculation tells what it gives."""

    sheet: Sheet
    tree: Node


def own_sheets(book: Book) -> list[Sheet]:
    return [sheet for sheet in book.sheets if not sheet.external]


def find_sheet(book: Book, name: str) -> Sheet:
    sheet = book.find_sheet(name)
    if sheet is None or sheet.external:
        names = [sheet.name for sheet in own_sheets(book)]
        raise UnknownReferenceError(f"no sheet is named {name!r}{choices(name, names)}")
    return sheet


def locate(book: Book, reference: str, default: Sheet | None = None) -> Place | Computed:
    """`default` is the sheet of an address that names none."""
    if isinstance(reference, str) and (cell := _plain_cell(reference)):
        named = book.find_sheet(cell[0])
        if named is not None and not named.external:
            return Place(named, cell[1], True)
    node = _parsed(book, reference)
    target = node.arguments[0] if isinstance(node, Call) else node
    sheet = default or book.sheets[0]
    if isinstance(target, Ref):
        sheet = _address_sheet(book, target, reference, default)
    elif isinstance(target, Name):
        sheet, target = _scoped(book, target, default)
    elif isinstance(target, TableRef):
        _check_table(book, target, reference)
    node = node.with_children((target,)) if isinstance(node, Call) else target
    tree = resolve(node, book, sheet.index, Rect.cell(0, 0))
    if isinstance(tree, Area):
        rect = tree.corners.at(0, 0)
        is_table = isinstance(node, TableRef) or reference.strip().casefold() in book.tables
        return Place(book.sheets[tree.sheet], rect, rect.size == 1 and not is_table)
    if isinstance(node, TableRef):
        raise UnknownReferenceError(f"{reference!r} names no cells of the table")
    return Computed(sheet, tree)


@functools.lru_cache(maxsize=4096)
def _plain_cell(reference: str) -> tuple[str, Rect] | None:
    """The sheet and the cell of an address such as Inputs!B2, which loops of edits name again and again."""
    if not re.fullmatch(r"(\w+|'[\w ]+')![A-Za-z]{1,3}\d+", reference):
        return None
    try:
        node = parse(Formula(reference, 0, 0))
    except FormulaSyntaxError:
        return None
    return (node.sheet, node.corners.at(0, 0)) if isinstance(node, Ref) and node.sheet else None


def _parsed(book: Book, reference: str) -> Node:
    if not isinstance(reference, str):
        raise UnknownReferenceError(f"a reference is a string such as 'Sheet1!A1', not {reference!r}")
    text = reference
    prefix, mark, rest = reference.rpartition("!")
    # A shell takes the quotes off 'My sheet'!A1.
    if mark and (book.find_sheet(prefix) or not (set(prefix) & set("'[:") or tokenize(reference)[0][2])):
        text = f"{quote_sheet(prefix)}!{rest}"
    try:
        node = parse(Formula(text, 0, 0))
    except FormulaSyntaxError:
        node = Node()
    match node:
        case Ref(last_sheet=None) | Name() | TableRef(str()) | Call("ANCHORARRAY", (Ref() | Name(),)):
            return node
    raise UnknownReferenceError(f"{reference!r} is not a cell, a range, a defined name or a table")


def _address_sheet(book: Book, address: Ref, reference: str, default: Sheet | None) -> Sheet:
    if address.sheet is not None:
        return find_sheet(book, address.sheet)
    if default is None and len(own_sheets(book)) > 1:
        example = f"{quote_sheet(book.sheets[0].name)}!{reference}"
        raise UnknownReferenceError(f"{reference!r} needs its sheet, as in {example}")
    return default or book.sheets[0]


def _scoped(book: Book, node: Name, default: Sheet | None) -> tuple[Sheet, Name]:
    """The name with its scope spelled out, and the sheet from which to see it."""
    key = node.name.casefold()
    if node.sheet is not None:
        sheet = find_sheet(book, node.sheet)
        if book.find_name(key, sheet.index) or key in book.tables:
            return sheet, node
    elif (None, key) in book.names or key in book.tables:
        return default or book.sheets[0], Name(node.name, "[0]")
    else:
        owners = [sheet for sheet in own_sheets(book) if (sheet.index, key) in book.names]
        if default and default in owners:
            return default, node
        if len(owners) == 1:
            return owners[0], node
        if owners:
            spelled = " or ".join(f"{quote_sheet(sheet.name)}!{node.name}" for sheet in owners[:_MOST_LISTED])
            raise UnknownReferenceError(f"several sheets have a name {node.name!r}: say {spelled}")
    known = [entry.name for entry in book.names.values()] + [table.name for table in book.tables.values()]
    hint = choices(node.name, known)
    raise UnknownReferenceError(f"{node.name!r} is no cell address, defined name or table{hint}")


def _check_table(book: Book, node: TableRef, reference: str) -> None:
    table = book.tables.get(str(node.table).casefold())
    if table is None:
        names = [table.name for table in book.tables.values()]
        raise UnknownReferenceError(f"no table is named {node.table!r}{choices(str(node.table), names)}")
    if "this row" in node.items:
        raise UnknownReferenceError(f"{reference!r} has a meaning only in a formula")
    columns = {column.casefold() for column in table.columns}
    for name in (node.first_column, node.last_column):
        if name is not None and not {name.casefold(), name.strip().casefold()} & columns:
            raise UnknownReferenceError(f"{table.name} has no column {name!r}{choices(name, table.columns)}")


def choices(wanted: str, known: Iterable[str]) -> str:
    import difflib

    by_key = {name.casefold(): name for name in known if not name.startswith(("_xl", "["))}
    if close := difflib.get_close_matches(wanted.casefold(), by_key, 1):
        return f"; did you mean {by_key[close[0]]!r}?"
    if 0 < len(by_key) <= _MOST_LISTED:
        return f"; there {'is' if len(by_key) == 1 else 'are'} {', '.join(map(repr, by_key.values()))}"
    return ""
