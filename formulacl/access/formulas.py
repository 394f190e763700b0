"""Formulas as the formula bar shows and takes them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from formulacl.access.entry import check_entry
from formulacl.errors import InputError
from formulacl.formula.resolve import table_at
from formulacl.formula.text import shifted, to_stored, to_typed
from formulacl.sheet.address import Rect, quote_sheet
from formulacl.sheet.groups import Kind

if TYPE_CHECKING:
    from formulacl.access.references import Place
    from formulacl.access.view import View
    from formulacl.sheet.book import Book
    from formulacl.sheet.sheet import Sheet


def typed_names(book: Book) -> dict[str, str]:
    return {
        (name if scope is None else f"{quote_sheet(book.sheets[scope].name)}!{name}"): to_typed(text)
        for name, scope, text in book.names.values()
        if not name.startswith(("_xl", "["))
    }


def typed_formulas(book: Book, place: Place) -> list[list[str | None]]:
    top, left, bottom, right = place.rect
    return [
        [typed_formula(book, place.sheet, row, column) for column in range(left, right)]
        for row in range(top, bottom)
    ]


def type_formula(view: View, reference: str, text: str) -> None:
    place = view.target(reference)
    rect = place.to_fill()
    try:
        table = table_at(view.book, place.sheet.index, rect)
        check_entry(text, view.book, table, view.engine.registry.functions)
        stored = to_stored(text, book=view.book, table=table.name if table else None)
    except InputError as error:
        raise type(error)(f"{reference}: {error}") from None
    view.engine.set_formula(place.sheet.index, rect, stored)


def typed_formula(book: Book, sheet: Sheet, row: int, column: int) -> str | None:
    group = sheet.groups.at(row, column)
    if group is None or (group.kind is Kind.SPILL and group.rect.first != (row, column)):
        return None
    if group.data_table:
        return f"=TABLE({','.join(str(Rect.cell(*cell)) if cell else '' for cell in group.data_table)})"
    text = shifted(group.formula, row, column) if group.kind.is_filled else group.formula.text
    return "=" + to_typed(text, table=_table_name(book, sheet, Rect.cell(row, column)))


def _table_name(book: Book, sheet: Sheet, rect: Rect) -> str | None:
    table = table_at(book, sheet.index, rect)
    return table.name if table else None
