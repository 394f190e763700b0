"""Which formulas give dates. A frame has no cell formats to say so."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from formulacl.formula.nodes import Call, Literal, Node, Operation, TableRef
from formulacl.frames.formulas import places_of
from formulacl.sheet.values import CellError

_MAKING = frozenset({"DATE", "DATEVALUE", "EDATE", "EOMONTH", "NOW", "TODAY", "WORKDAY", "WORKDAY.INTL"})
_MAKING |= {"COUPNCD", "COUPPCD"}
# These give one of the arguments in the slice, or something near it.
_CHOOSING = {
    **dict.fromkeys(("MIN", "MAX", "MEDIAN", "AVERAGE", "IFERROR", "IFNA"), slice(None)),
    **dict.fromkeys(("INT", "MINIFS", "MAXIFS", "SMALL", "LARGE", "INDEX", "FILTER"), slice(1)),
    **dict.fromkeys(("IF", "CHOOSE"), slice(1, None)),
    "IFS": slice(1, None, 2),
    "XLOOKUP": slice(2, 4),
}


def gives_dates(node: Node, holds_dates: Callable[[int], bool]) -> bool:
    """`holds_dates` answers for the column at a place."""
    choices: Sequence[Node] = ()
    if isinstance(node, TableRef):
        return all(map(holds_dates, places_of(node)))
    if isinstance(node, Operation):
        if node.operator not in ("+", "-", "()"):
            return False
        first, *rest = (gives_dates(operand, holds_dates) for operand in node.operands)
        if not rest:
            return first and node.operator != "-"
        return first != rest[0] and (first or node.operator == "+")
    if isinstance(node, Call):
        if node.name in _MAKING:
            return True
        choices = node.arguments[_CHOOSING.get(node.name, slice(0))]
    choices = [choice for choice in choices if not _is_no_value(choice)]
    return bool(choices) and all(gives_dates(choice, holds_dates) for choice in choices)


def _is_no_value(node: Node) -> bool:
    if isinstance(node, Literal):
        return isinstance(node.value, str | CellError)
    return isinstance(node, Call) and node.name == "NA"
