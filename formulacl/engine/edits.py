"""Changes to a sheet's cells, keeping its groups right."""

from __future__ import annotations

from collections.abc import Mapping

from formulacl.errors import InputError
from formulacl.formula.nodes import Area, Call, Literal, Node, Operation
from formulacl.functions.core.declaration import SCALARS, Function, Takes
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK

_ONE_VALUE = frozenset({"float", "int", "bool", "str"})


def clear_formulas(sheet: Sheet, rect: Rect) -> list[Group]:
    """Take the formulas out of these cells. Gives the groups that were touched."""
    touched = sheet.group_index.overlapping(rect)
    for group in touched:
        if group.kind in (Kind.ARRAY, Kind.DATA_TABLE) and group.rect.without(rect):
            raise InputError(f"{sheet.label(rect)} is only part of the array at {sheet.label(group.rect)}")
    for group in touched:
        sheet.remove_group(group)
        if group.kind is Kind.FILLED:
            sheet.add_groups(group._replace(rect=piece) for piece in group.rect.without(rect))
        elif group.kind is Kind.SPILL:
            sheet.write(group.rect, BLANK)
            sheet.edited.append(group.rect)
            anchor = group.rect.top, group.rect.left
            if not rect.holds(*anchor):
                sheet.add_groups([group._replace(rect=Rect.cell(*anchor))])
    return touched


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
