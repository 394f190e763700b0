"""Which formulas give dates. A frame has no cell formats to say so."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable

from formulacl.formula.nodes import Call, Literal, Node, Operation, TableRef
from formulacl.frames.formulas import places_of
from formulacl.sheet.values import CellError

_MAKING = frozenset({"DATE", "DATEVALUE", "EDATE", "EOMONTH", "NOW", "TODAY", "WORKDAY", "WORKDAY.INTL"})
_MAKING |= {"COUPNCD", "COUPPCD"}
# These give one of the arguments in the slice, or something near it.
_CHOOSING = {
    **dict.fromkeys(("MIN", "MAX", "MEDIAN", "AVERAGE", "IFERROR", "IFNA"), slice(None)),
    **dict.fromkeys(("MINIFS", "MAXIFS", "SMALL", "LARGE", "INDEX", "FILTER"), slice(1)),
    **dict.fromkeys(
        ("INT", "TRUNC", "ROUND", "ROUNDDOWN", "ROUNDUP", "MROUND", "FLOOR", "CEILING"), slice(1)
    ),
    **dict.fromkeys(("IF", "CHOOSE"), slice(1, None)),
    "IFS": slice(1, None, 2),
    "XLOOKUP": slice(2, 4),
}


class Gives(enum.Enum):
    NUMBERS = enum.auto()
    DATES = enum.auto()
    TEXT = enum.auto()  # which arithmetic may read as dates


def gives(node: Node, column: Callable[[int], Gives]) -> Gives:
    """`column` answers for the column at a place."""
    if isinstance(node, TableRef):
        return _common(map(column, places_of(node)))
    if isinstance(node, Literal) and isinstance(node.value, str):
        return Gives.TEXT
    if isinstance(node, Operation) and node.operator in ("+", "-", "()"):
        first, *rest = (gives(operand, column) for operand in node.operands)
        if not rest:
            return Gives.NUMBERS if node.operator == "-" else first
        if node.operator == "-":
            is_date = first is Gives.DATES and rest[0] is Gives.NUMBERS
        else:
            is_date = (first is Gives.DATES) != (rest[0] is Gives.DATES)
        return Gives.DATES if is_date else Gives.NUMBERS
    if not isinstance(node, Call):
        return Gives.NUMBERS
    if node.name in _MAKING:
        return Gives.DATES
    choices = node.arguments[_CHOOSING.get(node.name, slice(0))]
    return _common(gives(choice, column) for choice in choices if not _is_no_value(choice))


def _common(kinds: Iterable[Gives]) -> Gives:
    found = set(kinds)
    return found.pop() if len(found) == 1 else Gives.NUMBERS


def _is_no_value(node: Node) -> bool:
    if isinstance(node, Literal):
        return isinstance(node.value, str | CellError) or node == Literal(0.0)
    return isinstance(node, Call) and node.name == "NA"
