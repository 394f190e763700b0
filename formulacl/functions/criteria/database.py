"""The database functions: aggregates of one field, over the records that a table of criteria picks."""

from __future__ import annotations

import numpy as np

from formulacl.formula.parser import FormulaSyntaxError
from formulacl.functions.core.coercion import to_text
from formulacl.functions.core.collation import fold
from formulacl.functions.core.context import Context
from formulacl.functions.core.criteria import Criterion, read_criterion
from formulacl.functions.core.declaration import Operand, function
from formulacl.functions.core.indexes import window
from formulacl.functions.core.pooled import Countable, Filled, Numbers
from formulacl.functions.core.ranges import BoxArray, Range, Reference
from formulacl.functions.criteria.unread import picked_boxes
from formulacl.functions.maths import sums
from formulacl.functions.statistics import descriptive
from formulacl.sheet.values import BLANK, CellError, Mask, Value


def _column_named(context: Context, database: Range, name: Value) -> int | None:
    if name is None or isinstance(name, CellError):
        return None
    wanted = fold(to_text(name, context.settings))
    for column in range(database.used_shape[1]):
        header = database[0, column]
        if (
            header is not None
            and not isinstance(header, CellError)
            and fold(to_text(header, context.settings)) == wanted
        ):
            return column
    return None


def _field_column(context: Context, database: Range, field: Operand) -> int:
    if isinstance(field, Range) and field.shape == (1, 1):
        field = field[0, 0]
    if isinstance(field, CellError):
        raise CellError(field.code)
    column = _column_named(context, database, field) if isinstance(field, str) else None
    if isinstance(field, float | bool):
        column = int(field) - 1
    if column is None or not 0 <= column < database.shape[1]:
        raise CellError.VALUE
    return column


def _criterion(context: Context, value: Value) -> Criterion:
    """As COUNTIF's, except that text without an operator need only begin the cell, unless as in Lotus."""
    criterion = read_criterion(value, context.settings)
    if isinstance(value, str) and criterion.operand == value and not context.sheet.lotus_rules:
        return Criterion("=", value + "*")
    return criterion


def _holds(value: Operand) -> bool:
    if isinstance(value, Range):
        value = value[0, 0]
    return isinstance(value, float | bool) and bool(value)


def _computed(context: Context, cell: Range, records: int) -> Mask:
    """A criterion under no field's name: a formula written for the first record, and moved down the rest."""
    group = cell.sheet.groups.at(cell.rect.top, cell.rect.left) if isinstance(cell, Reference) else None
    if group is None or group.data_table or not isinstance(cell, Reference):
        return np.full(records, _holds(cell))
    try:
        formula, (row, column, _, _) = context.compile(cell.sheet, group), cell.rect
    except FormulaSyntaxError:
        raise CellError.NAME from None
    caller = context.sheet, context.row, context.column, context.shape
    met = np.zeros(records, np.bool_)
    try:
        for record in range(records):
            context.move(cell.sheet, row + record, column)
            met[record] = _holds(formula())
    finally:
        context.move(*caller)
    return met


def _picked(context: Context, database: Range, criteria: Range) -> Mask:
    """A record must meet all the criteria of any one row."""
    if database.shape[0] < 2 or criteria.shape[0] < 2:
        raise CellError.VALUE
    records = max(database.used_shape[0] - 1, 0)
    rows = criteria.used_rows()
    picked = np.full(records, len(rows) < criteria.shape[0])
    for number, row in enumerate(rows[1:], 1):
        met = np.ones(records, np.bool_)
        for place, value in enumerate(row):
            if value is None or value == "" or not records:
                continue
            column = _column_named(context, database, rows[0][place])
            if column is None:
                met &= _computed(context, criteria.part(number, place, 1, 1), records)
            else:
                cells = window(database.part(1, column, records, 1), context.book)
                met &= _criterion(context, value).test(cells, np.arange(records))
        picked |= met
    return picked


def _values(context: Context, database: Range, field: Operand, criteria: Range) -> list[Range]:
    column, picked = _field_column(context, database, field), _picked(context, database, criteria)
    strings = context.book.strings
    boxes = picked_boxes(database.part(1, column, database.shape[0] - 1, 1), picked, strings)
    return [BoxArray(boxes, strings)] if len(boxes) else []


@function(database=True, references_only=True)
def dcount(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """How many of the matching records hold a number in a field; without a field, how many match."""
    if field is None:
        return int(_picked(context, database, criteria).sum())
    return len(Countable(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def dcounta(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """How many of the matching records hold anything in a field; without a field, how many match."""
    if field is None:
        return int(_picked(context, database, criteria).sum())
    return len(Filled(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def dget(context: Context, database: Range, field: Operand, criteria: Range) -> Value:
    """A field of the one record that matches."""
    found = [
        box
        for cells in _values(context, database, field, criteria)
        for box in cells.boxes().flat
        if box != BLANK
    ]
    if len(found) != 1:
        raise CellError.NUM if found else CellError.VALUE
    return context.book.strings.unbox(int(found[0]))


@function(database=True, references_only=True)
def dsum(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The sum of a field in the matching records."""
    return Numbers(_values(context, database, field, criteria)).total()


@function(database=True, references_only=True)
def dproduct(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The product of a field in the matching records."""
    return sums.product(Numbers(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def daverage(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The mean of a field in the matching records."""
    numbers = Numbers(_values(context, database, field, criteria))
    return numbers.total() / len(numbers)


@function(database=True, references_only=True)
def dmin(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The least number of a field in the matching records."""
    return descriptive.min_(Numbers(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def dmax(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The greatest number of a field in the matching records."""
    return descriptive.max_(Numbers(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def dvar(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The sample variance of a field in the matching records."""
    return descriptive.var_s(Numbers(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def dvarp(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The population variance of a field in the matching records."""
    return descriptive.var_p(Numbers(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def dstdev(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The sample standard deviation of a field in the matching records."""
    return descriptive.stdev_s(Numbers(_values(context, database, field, criteria)))


@function(database=True, references_only=True)
def dstdevp(context: Context, database: Range, field: Operand, criteria: Range) -> float:
    """The population standard deviation of a field in the matching records."""
    return descriptive.stdev_p(Numbers(_values(context, database, field, criteria)))
