"""The brackets of a structured reference, such as `[[#Totals],[Net]:[Gross]]`, and the cells they name."""

from __future__ import annotations

import functools
import re

from formulacl.formula.nodes import TableRef
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book, Table
from formulacl.sheet.values import CellError

DATA = frozenset({"data"})
THIS_ROW = frozenset({"this row"})

_ITEMS = ("all", "headers", "data", "totals", "this row")
_PAIRS = ({"headers", "data"}, {"data", "totals"})
_PART = r"\s*\[((?:[^\[\]']|'.)*)\]\s*([,:]?)"
_ONE_COLUMN = r"([^\W\d][\w.]*)\[([^\[\]'#@]+)\]"
_BARE_COLUMN = r"\A(\[#This Row\],)\s*+((?:[^\[\]']|'.)+)\Z"  # as XlsxWriter spells `[@Qty]`


def read_table_ref(table: str | None, brackets: str) -> TableRef | None:
    """None if the brackets are malformed."""
    inside = brackets[1:-1]
    items: set[str] = set()
    if inside.lstrip().startswith("@"):
        items.add("this row")
        inside = inside.lstrip()[1:]
    if not inside.lstrip().startswith("["):
        inside = f"[{inside}]" if inside else ""
    inside = re.sub(_BARE_COLUMN, r"\1[\2]", inside, flags=re.DOTALL)
    if re.sub(_PART, "", inside, flags=re.DOTALL):
        return None
    columns: list[str] = []
    separators = ""
    for part, separator in re.findall(_PART, inside, re.DOTALL):
        if part.lstrip().startswith("#") and not columns:
            items.add(part.strip()[1:].lower())
        else:
            columns.append(re.sub("'(.)", r"\1", part, flags=re.DOTALL))
            separators += separator or "."
    if separators not in ("", ".", ":.") or not items <= set(_ITEMS):
        return None
    if len(items) > 1 and items not in _PAIRS:
        return None
    first, last = (columns[0], columns[-1]) if columns else (None, None)
    return TableRef(table, frozenset(items) or DATA, first, last)


def write_table_ref(node: TableRef, *, stored: bool) -> str:
    names = dict.fromkeys(name for name in (node.first_column, node.last_column) if name is not None)
    escaped = [re.sub(r"[\[\]#'@]", r"'\g<0>", name) for name in names]
    columns = ":".join(f"[{name}]" for name in escaped)
    table = node.table or ""
    if node.items == THIS_ROW and not stored:
        return f"{table}[@{escaped[0] if len(escaped) == 1 and escaped[0].isalnum() else columns}]"
    items = [] if node.items == DATA else [f"[#{item.title()}]" for item in _ITEMS if item in node.items]
    parts = [*items, columns] if columns else items
    if len(items) + len(escaped) == 1 and all(name == name.strip() != "" for name in names):
        return table + parts[0]
    return f"{table}[{','.join(parts)}]"


def table_part(table: Table, node: TableRef) -> Rect | None:
    """None if the table has no such rows or columns."""
    whole, items = table.rect, node.items
    start, stop = whole.top + table.header_rows, whole.bottom - table.totals_rows  # of the body
    top = whole.top if "all" in items or "headers" in items else stop if items == {"totals"} else start
    bottom = whole.bottom if "all" in items or "totals" in items else start if items == {"headers"} else stop
    if top >= bottom:
        return None
    if node.first_column is None:
        return Rect(top, whole.left, bottom, whole.right)
    first = column_place(table.columns, node.first_column)
    last = column_place(table.columns, node.last_column or node.first_column)
    if first is None or last is None:
        return None
    return Rect(top, whole.left + min(first, last), bottom, whole.left + max(first, last) + 1)


def column_named(text: str, book: Book) -> tuple[int, Rect] | CellError | None:
    """The sheet and cells of `Table[column]`, of which a model can name thousands. None for other text."""
    if not (found := re.fullmatch(_ONE_COLUMN, text)):
        return None
    table = book.tables.get(found[1].casefold())
    rect = table and table_part(table, TableRef(found[1], DATA, found[2], found[2]))
    return (table.sheet, rect) if table and rect else CellError.REF


@functools.lru_cache(maxsize=1024)
def column_place(columns: tuple[str, ...], name: str) -> int | None:
    folded = [column.casefold() for column in columns]
    return next(
        (folded.index(key) for key in (name.casefold(), name.strip().casefold()) if key in folded), None
    )
