"""Which formulas surely give a single value."""

from __future__ import annotations

from collections.abc import Mapping

from formulacl.formula.nodes import Area, Call, Literal, Node, Operation
from formulacl.functions.core.declaration import SCALARS, Function, Takes

_ONE_VALUE = frozenset({"float", "int", "bool", "str"})


def gives_one_value(tree: Node, functions: Mapping[str, Function]) -> bool:
    """Whether a typed formula surely means the same as a plain one, which does not spill."""
    while type(tree) is Operation:  # a loop, since a chain can be thousands long
        if tree.operator in (":", " ") or not all(
            gives_one_value(each, functions) for each in tree.operands[1:]
        ):
            return False
        tree = tree.operands[0]
    if type(tree) is Literal:
        return True
    if type(tree) is Area:
        return tree.corners.is_cell
    if type(tree) is not Call or tree.name not in functions:
        return False
    function = functions[tree.name]
    if not function.accepts(len(tree.arguments)):
        return True
    returns = function.body.__annotations__.get("return")
    passes_on = tree.name in ("IF", "IFS", "IFERROR", "IFNA", "CHOOSE", "SWITCH")
    if getattr(returns, "__name__", returns) not in _ONE_VALUE and not passes_on:
        return False
    for position, argument in enumerate(tree.arguments):
        takes = function.parameter_at(position).takes
        whole = not passes_on and takes not in SCALARS and (type(argument) is Area or takes is Takes.MATRIX)
        if not whole and not gives_one_value(argument, functions):
            return False
    return True
