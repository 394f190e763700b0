"""What closures pass to each other, and how an operand becomes a value."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from formulacl.formula.nodes import Node
from formulacl.functions.core.context import Context
from formulacl.functions.core.ranges import Array, Range, Reference, Union
from formulacl.records import slotted
from formulacl.sheet.values import CellError, Value

# Gives a Value, a Range or a lambda. Errors are returned, never raised.
Closure: TypeAlias = Callable[[], Any]

VALUE_TYPES = frozenset({float, str, bool, CellError, type(None)})

# An argument that was left empty, as opposed to a blank cell. Only calls ever see it.
MISSING: Any = object()

# A formula's last `+` or `-`, which snaps to zero.
LAST = {"+": "last +", "-": "last -"}


class Mode(enum.Enum):
    """What becomes of a reference to several cells where one value is expected."""

    PLAIN = enum.auto()  # it gives the cell in line with the formula
    FORCED = enum.auto()  # it is an array, as inside SUMPRODUCT, except within IF and its kin
    ARRAY = enum.auto()  # it is an array


class ReferenceArray(Array):
    """What OFFSET and INDIRECT give for arrays of arguments. A function of a range runs once for each."""

    __slots__ = ("references",)

    def __init__(self, references: Sequence[Sequence[Any]]) -> None:
        super().__init__([[first_value(reference) for reference in row] for row in references])
        self.references = references


def first_value(operand: Any) -> Value:
    """The top left value."""
    if type(operand) in VALUE_TYPES:
        return operand  # type: ignore[no-any-return]
    if not isinstance(operand, Range):
        return CellError.CALC
    return CellError.VALUE if type(operand) is Union else operand[0, 0]


def dereferenced(operand: Any) -> Any:
    """A value, or a Range of several cells."""
    if type(operand) in VALUE_TYPES:
        return operand
    if type(operand) is Union or not isinstance(operand, Range):
        return CellError.VALUE
    return operand[0, 0] if operand.shape == (1, 1) else operand


def intersected(operand: Any, context: Context) -> Any:
    """A value or an array: a reference gives its cell in line with the formula."""
    if type(operand) is not Reference:
        return dereferenced(operand)
    cell = context.intersect(operand)
    return CellError.VALUE if cell is None else operand.sheet.get(*cell)


@slotted
class Standing(Node):
    """Marks a part of an array that stays the same as its formula is filled."""

    part: Node


def in_rows(items: list[Any], width: int) -> list[list[Any]]:
    return [items[start : start + width] for start in range(0, len(items), width)]
