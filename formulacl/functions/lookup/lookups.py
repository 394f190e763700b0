"""VLOOKUP, MATCH, XLOOKUP and their kin."""

from __future__ import annotations

from typing import Annotated

from formulacl.functions.arrays.grids import unless_error
from formulacl.functions.core.coercion import nudged, to_logical, to_number
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Lazy, Matrix, Operand, WhenEmpty, function
from formulacl.functions.core.indexes import Window, own_index, window
from formulacl.functions.core.ranges import Array, Range, Reference
from formulacl.functions.core.traits import Form
from formulacl.functions.lookup import searching
from formulacl.sheet.address import COLUMNS
from formulacl.sheet.values import CellError, Value


def _checked(value: Value) -> Value:
    if isinstance(value, CellError):
        raise CellError(value.code)
    return value


def _search(context: Context, value: Value, line: Range, match_type: float) -> int:
    value = 0.0 if value is None else value
    if match_type < 0:
        found = searching.descend(own_index(line, context.book), value, max(line.shape))
    elif match_type:
        cells = window(line, context.book)
        found = searching.bisect(cells, cells.cells.rank(value))
    else:
        found = searching.find_like(window(line, context.book), value)
    if found < 0:
        raise CellError.NA
    return found


def _table(table: Operand) -> Range:
    if isinstance(table, Range):
        return table
    if isinstance(table, float | bool):
        return Array([[table]])
    raise CellError(table.code) if isinstance(table, CellError) else CellError.VALUE


def _first_line(table: Range, across: bool) -> Range:
    height, width = table.shape
    shape = (1, width) if across else (height, 1)
    if isinstance(table, Reference):
        return table.part(0, 0, *shape)
    # The index of an array lasts only as long as the array does.
    return table.derived(shape, lambda: table.part(0, 0, *shape))


def _table_lookup(
    context: Context, value: Value, operand: Operand, number: Value, approximate: Value, across: bool
) -> Value:
    _checked(value)
    table = _table(operand)
    line, match_type = (
        int(nudged(to_number(number, context.settings))) - 1,
        to_logical(approximate, context.settings),
    )
    found = _search(context, value, _first_line(table, across), match_type)
    if not 0 <= line < table.shape[not across]:
        raise CellError.VALUE if line < 0 else CellError.REF
    return table[line, found] if across else table[found, line]


@function(form=Form.VLOOKUP)
def vlookup(
    context: Context,
    lookup_value: Value,
    table_array: Operand,
    col_index_num: Value,
    range_lookup: Annotated[Value, WhenEmpty(False)] = True,
) -> Value:
    """Finds a value in a table's first column, and gives a cell of that row."""
    return _table_lookup(context, lookup_value, table_array, col_index_num, range_lookup, False)


@function(form=Form.HLOOKUP)
def hlookup(
    context: Context,
    lookup_value: Value,
    table_array: Operand,
    row_index_num: Value,
    range_lookup: Annotated[Value, WhenEmpty(False)] = True,
) -> Value:
    """Finds a value in a table's first row, and gives a cell of that column."""
    return _table_lookup(context, lookup_value, table_array, row_index_num, range_lookup, True)


@function(form=Form.MATCH, counts_from_one=True)
def match(
    context: Context,
    lookup_value: Value,
    lookup_array: Operand,
    match_type: Annotated[float, WhenEmpty(0.0)] = 1.0,
) -> float:
    """The position of a value in a row or column: exact (0), or in ascending (1) or descending (-1) order."""
    _checked(lookup_value)
    line = _table(lookup_array)
    if min(line.shape) > 1:
        raise CellError.NA
    return _search(context, lookup_value, line, match_type) + 1


@function(form=Form.LOOKUP, overruns=("result_vector", "lookup_vector"), keeps_references=True)
def lookup(
    context: Context, lookup_value: Value, lookup_vector: Matrix, result_vector: Matrix | None = None
) -> Value:
    """Finds the last value not above the one sought in sorted cells, and gives the result beside it."""
    _checked(lookup_value)
    height, width = unless_error(lookup_vector).shape
    if result_vector is not None:
        unless_error(result_vector)
    across = width > height
    found = _search(context, lookup_value, _first_line(lookup_vector, across), 1)
    if result_vector is None:
        return lookup_vector[height - 1, found] if across else lookup_vector[found, width - 1]
    height, width = result_vector.shape
    if min(height, width) > 1:
        raise CellError.NA
    row, column = (found, 0) if height > 1 else (0, found)
    if found < height * width:
        return result_vector[row, column]
    # A reference that is too short is read on past its end.
    if isinstance(result_vector, Reference):
        cell = result_vector.part(row, column, 1, 1)
        if cell.rect.top < result_vector.sheet.height and cell.rect.left < COLUMNS:
            return cell[0, 0]
    raise CellError.NA


def _regex_keys(cells: Window, pattern: str) -> list[int]:
    from formulacl.functions.text.regexes import regextest

    texts = cells.cells.texts
    return [
        box for box, text in zip(texts.boxes.tolist(), texts.texts, strict=True) if regextest(text, pattern)
    ]


def _extended_search(context: Context, value: Value, line: Range, match_mode: int, search_mode: int) -> int:
    _checked(value)
    binary, backward = abs(search_mode) == 2, search_mode < 0
    if min(line.shape) > 1 or not -1 <= match_mode <= (1 if binary else 3) or abs(search_mode) not in (1, 2):
        raise CellError.VALUE
    cells = window(unless_error(line), context.book)
    if binary:
        return searching.bisect_all_types(cells, value, match_mode, backward)
    if match_mode == 2:
        return searching.find_like(cells, value, backward)
    if match_mode == 3 and isinstance(value, str):
        return searching.find_text(cells, _regex_keys(cells, value), backward)
    found = searching.find_collated(cells, value, backward)
    if found < 0 and abs(match_mode) == 1:
        return searching.find_nearest(cells, value, match_mode > 0, backward)
    return found


@function(form=Form.XMATCH, counts_from_one=True)
def xmatch(
    context: Context, lookup_value: Value, lookup_array: Matrix, match_mode: int = 0, search_mode: int = 1
) -> float:
    """The position of a value, or of the nearest one, or of a match for a wildcard pattern or a regex."""
    found = _extended_search(context, lookup_value, lookup_array, match_mode, search_mode)
    if found < 0:
        raise CellError.NA
    return found + 1


@function(form=Form.XLOOKUP, picks=["return_array", "if_not_found"], reference="part")
def xlookup(
    context: Context,
    lookup_value: Value,
    lookup_array: Matrix,
    return_array: Matrix,
    if_not_found: Lazy | None = None,
    match_mode: int = 0,
    search_mode: int = 1,
) -> Operand:
    """Searches as XMATCH does, and gives the row or column of another range at that position."""
    (height, width), (rows, columns) = unless_error(lookup_array).shape, unless_error(return_array).shape
    down = width == 1 and rows == height
    if not down and not (height == 1 and columns == width):
        _checked(lookup_value)
        raise CellError.VALUE
    found = _extended_search(context, lookup_value, lookup_array, match_mode, search_mode)
    if found >= 0:
        return return_array.part(found, 0, 1, columns) if down else return_array.part(0, found, rows, 1)
    if if_not_found is None:
        raise CellError.NA
    return if_not_found()


@function(name="INDEX", form=Form.INDEX, picks=["array"], reference="part", keeps_references=True)
def index_(
    array: Matrix,
    row_num: float,
    column_num: Annotated[float | None, WhenEmpty(0.0)] = None,
    area_num: int = 1,
) -> Range:
    """The cell at a row and column of a range; 0 takes the whole column or row."""
    row, column = int(nudged(row_num)), int(nudged(column_num or 0.0))
    if row < 0 or column < 0 or area_num < 1:
        raise CellError.VALUE
    if area_num > len(array.areas):
        raise CellError.REF
    area = unless_error(array).areas[area_num - 1]
    height, width = area.shape
    if column_num is None:
        if height > 1 and width > 1 and row and isinstance(area, Reference):
            raise CellError.REF
        row, column = (0, row) if height == 1 else (row, 0)
    if row > height or column > width:
        raise CellError.REF
    return area.part(max(row - 1, 0), max(column - 1, 0), 1 if row else height, 1 if column else width)
