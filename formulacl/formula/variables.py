"""Finds the variables of LET and LAMBDA, and functions passed as values, with or without their prefixes."""

from __future__ import annotations

from collections.abc import Callable

from formulacl.errors import FormulaSyntaxError
from formulacl.formula.nodes import BoundName, Call, FunctionName, Invoke, Name, Node, Operation, TableRef
from formulacl.formula.structured import DATA
from formulacl.formula.vocabulary import FUNCTION_PREFIXES, OPTIONAL_PARAMETER, without_prefixes

# Which argument is the function.
_FUNCTION_PLACES = {
    **dict.fromkeys(("BYROW", "BYCOL", "MAP", "REDUCE", "SCAN", "MAKEARRAY"), -1),
    "GROUPBY": 2,
    "PIVOTBY": 3,
}
BINDERS = frozenset(("LET", "LAMBDA", *_FUNCTION_PLACES))


def bind(tree: Node, is_defined: Callable[[str], object], scope: frozenset[str] = frozenset()) -> Node:
    """The tree with `BoundName` and `FunctionName` nodes. `is_defined` knows the workbook's names."""
    chain = []
    while isinstance(tree, Operation) and len(tree.operands) == 2:
        chain.append(tree)
        tree = tree.operands[0]
    if isinstance(tree, Name):
        if tree.sheet is None and _key(tree.name) in scope:
            tree = BoundName(_key(tree.name))
    elif isinstance(tree, Call):
        tree = _bind_call(tree, is_defined, scope)
    else:
        tree = tree.with_children(tuple([bind(child, is_defined, scope) for child in tree.children]))
    for link in reversed(chain):
        tree = Operation(link.operator, (tree, bind(link.operands[1], is_defined, scope)))
    return tree


def _key(name: str) -> str:
    return without_prefixes(name).casefold()


def _bind_call(call: Call, is_defined: Callable[[str], object], scope: frozenset[str]) -> Node:
    name, last = call.name, len(call.arguments) - 1
    bound: list[Node] = []
    for place, argument in enumerate(call.arguments):
        if place < last and (name == "LAMBDA" or (name == "LET" and place % 2 == 0)):
            bound.append(_declared(name, argument))
            declared = bound[-1] if name == "LAMBDA" else None
        else:
            bound.append(bind(argument, is_defined, scope))
            declared = bound[-2] if name == "LET" and place % 2 else None
        if isinstance(declared, BoundName):
            scope |= {declared.name}
    if name in _FUNCTION_PLACES and last >= max(_FUNCTION_PLACES[name], 0):
        bound[_FUNCTION_PLACES[name]] = _as_function(bound[_FUNCTION_PLACES[name]], is_defined)
    if name not in FUNCTION_PREFIXES and _key(name) in scope:
        return Invoke(BoundName(_key(name)), tuple(bound))
    return Call(name, tuple(bound))


def _declared(binder: str, node: Node) -> BoundName:
    match node:
        case BoundName():
            return node
        case Name(name, None):
            return BoundName(_key(name), name.lower().startswith(OPTIONAL_PARAMETER))
        case TableRef(None, items, str(name), last) if binder == "LAMBDA" and items == DATA and name == last:
            return BoundName(_key(name.strip()), optional=True)
    raise FormulaSyntaxError(f"{binder} needs a name for each variable, and a cell address is not one")


def _as_function(node: Node, is_defined: Callable[[str], object]) -> Node:
    match node:
        case Name(name, None) if without_prefixes(name).upper() in FUNCTION_PREFIXES and not is_defined(name):
            return FunctionName(without_prefixes(name).upper())
        case Call("HSTACK" | "VSTACK", arguments):
            return node.with_children(tuple(_as_function(argument, is_defined) for argument in arguments))
    return node
