"""The formulas that cells hold."""

from __future__ import annotations

from collections.abc import Callable

from formulacl.formula.text import shifted, to_typed
from formulacl.functions.core.declaration import function
from formulacl.functions.core.ranges import BoxArray, Range, Reference, as_reference, check_size
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import CellError, Value


def _formula_at(sheet: Sheet, row: int, column: int) -> Group | None:
    """Only the first cell of a spill holds its formula."""
    group = sheet.groups.at(row, column)
    return None if group and group.kind is Kind.SPILL and group.rect.first != (row, column) else group


def _each_cell(cells: Reference, describe: Callable[[Sheet, int, int], Value], empty: Value) -> Value | Range:
    sheet, used = cells.sheet, cells.sheet.used_part(cells.rect)
    if cells.rect.size == 1:
        return describe(sheet, used.top, used.left)
    check_size(used.height, used.width)
    boxes = sheet.strings.box_all(describe(sheet, row, column) for row, column in used.cells())
    return BoxArray(boxes.reshape(used.height, used.width), sheet.strings, cells.shape, empty)


@function(
    positional=True, reads_formulas=True, locates="reference", shaped_like="reference", references_only=True
)
def isformula(reference: Range) -> Value | Range:
    """Whether a cell holds a formula."""
    return _each_cell(as_reference(reference), lambda *place: _formula_at(*place) is not None, False)


@function(
    positional=True, reads_formulas=True, locates="reference", shaped_like="reference", references_only=True
)
def formulatext(reference: Range) -> Value | Range:
    """The formula of a cell, as Excel shows it."""
    if not isinstance(reference, Reference):
        raise CellError.NA
    return _each_cell(reference, _formula_text, CellError.NA)


def _formula_text(sheet: Sheet, row: int, column: int) -> Value:
    group = _formula_at(sheet, row, column)
    if group is None:
        return CellError.NA
    if group.data_table:
        inputs = (str(Rect.cell(*cell)) if cell else "" for cell in group.data_table)
        return f"{{=TABLE({','.join(inputs)})}}"
    stored = shifted(group.formula, row, column) if group.kind.is_filled else group.formula.text
    text = "=" + to_typed(stored).removeprefix("=")
    is_legacy_array = group.kind in (Kind.ARRAY, Kind.EACH_ARRAY) and not group.dynamic
    return f"{{{text}}}" if is_legacy_array else text
