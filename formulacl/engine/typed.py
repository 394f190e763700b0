"""The groups that hold formulas as Excel 365 takes them when they are typed."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from formulacl.engine.edits import clear_formulas
from formulacl.errors import FormulaSyntaxError
from formulacl.formula.parser import parse
from formulacl.formula.resolve import resolve
from formulacl.functions.core.declaration import Function
from formulacl.plan.properties import placing_properties
from formulacl.plan.spilling import Inferred, as_typed
from formulacl.plan.staleness import Place
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula, Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import CellError, error_box


def survey(group: Group, sheet: int, book: Book, functions: Mapping[str, Function]) -> Inferred | None:
    """None if the formula cannot be read."""
    try:
        return as_typed(
            resolve(parse(group.formula), book, sheet, group.rect, placing_properties(functions)), functions
        )
    except FormulaSyntaxError:
        return None


def typed_group(group: Group, sheet: int, book: Book, functions: Mapping[str, Function]) -> Group:
    """A plain group stays so, as in Excel, if that surely means the same."""
    typed = survey(group, sheet, book, functions)
    if typed is None or typed.is_plain:
        return group
    if group.rect.size == 1:
        return _spill(group.formula, *group.rect[:2])
    return group._replace(kind=Kind.EACH_ARRAY, dynamic=True)


def _spill(formula: Formula, row: int, column: int) -> Group:
    from formulacl.formula.text import shifted

    return Group(Rect.cell(row, column), Formula(shifted(formula, row, column), row, column), Kind.SPILL)


def spill_outgrown(sheet: Sheet, rect: Rect) -> list[Place]:
    """Each cell of a dynamic EACH_ARRAY that gave several values becomes a spill. Gives those cells."""
    places = []
    for across, down in np.argwhere(error_box(CellError.SPILL) == sheet.read(rect).T).tolist():
        row, column = rect.top + down, rect.left + across
        group = sheet.groups.at(row, column)
        if group and group.kind is Kind.EACH_ARRAY:
            spill = _spill(group.formula, row, column)
            clear_formulas(sheet, spill.rect)
            sheet.add_groups([spill])
            sheet.edited.append(spill.rect)
            places.append((sheet.index, spill.rect))
    return places
