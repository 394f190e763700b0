"""Rewritings of syntax trees that make them fit for lowering."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import TypeGuard

from formulacl.formula.nodes import (
    Area,
    ArrayLiteral,
    BoundName,
    Call,
    Corners,
    Literal,
    Node,
    Operation,
    walk,
)
from formulacl.functions.core.declaration import SCALARS, STRICT, Function, Takes, form_of
from formulacl.functions.core.traits import POSITIONS, Form
from formulacl.plan.spilling import as_typed
from formulacl.plugin.builtin import BUILTINS
from formulacl.sheet.address import Rect

_LARGEST_TREE = 3_000
_PLAIN_LEAVES = (Area, Literal, ArrayLiteral, BoundName)
ON_REFERENCES = frozenset({":", " ", ",", "{}", "{#}", "{1}"})


def _refusal(reason: str) -> Exception:
    """Closures use this module too, and a small run has no other need of the IR."""
    from formulacl.compiler.ir import NotCompilable

    return NotCompilable(reason)


def with_areas(tree: Node, change: Callable[[Area], Node]) -> Node:
    if type(tree) is Area:
        return change(tree)
    return tree.with_children(tuple(with_areas(child, change) for child in tree.children))


def replaced(tree: Node, part: Node, by: Node) -> Node:
    """With another node in place of this very one."""
    return (
        by if tree is part else tree.with_children(tuple(replaced(each, part, by) for each in tree.children))
    )


def pinned(tree: Node, strip: Rect, down: bool) -> Node:
    """With every coordinate fixed that cannot change along the strip, so that equal cells look equal."""

    def pin(area: Area) -> Area:
        corners = area.corners
        top, left, bottom, right = corners.at(strip.top, strip.left)
        if down:
            corners = corners._replace(left=left, right=right - 1, left_fixed=True, right_fixed=True)
        else:
            corners = corners._replace(top=top, bottom=bottom - 1, top_fixed=True, bottom_fixed=True)
        return Area(area.sheet, corners)

    return with_areas(tree, pin)


def is_volatile(tree: Node, functions: Mapping[str, Function]) -> bool:
    """Whether it may give another value each time. The clock stands still during a calculation."""
    for node in walk(tree):
        function = functions.get(node.name) if type(node) is Call else None
        if function and function.volatile not in (False, "clock"):
            return True
    return False


def reads_only_its_arguments(tree: Node, functions: Mapping[str, Function]) -> bool:
    """Whether the cells that it names, its variables and its own place decide its result."""
    for node in walk(tree):
        if type(node) is Call:
            function = functions.get(node.name)
            if not (function and function.builtin and function.accepts(len(node.arguments))):
                return False
            if function.volatile or function.dynamic or function.reads_formulas or function.database:
                return False
            if function.makes_reference or (
                function.stretched and not _are_alike(node, function.stretched, functions)
            ):
                return False
        elif node.operator == ":" if type(node) is Operation else type(node) not in _PLAIN_LEAVES:
            return False
    return True


def goes_by_value(body: Node, functions: Mapping[str, Function]) -> bool:
    """Whether a LAMBDA cannot tell apart cells that hold the same values."""

    def looks_further(node: Node) -> bool:
        if type(node) is not Call:
            return type(node) is Operation and node.operator == " "
        function = functions[node.name]
        calls_one = any(each.takes is Takes.LAMBDA for each in function.parameters)
        may_call_one = function.form is None and any(
            each.takes is Takes.OPERAND for each in function.parameters
        )
        return bool(function.positional or function.own_cell or calls_one or may_call_one)

    return reads_only_its_arguments(body, functions) and not any(map(looks_further, walk(body)))


def _are_alike(call: Call, places: tuple[int, int], functions: Mapping[str, Function]) -> bool:
    """Whether a call that would stretch one of these arguments to the size of the other has no need to."""
    if places[0] >= len(call.arguments):
        return True
    stretched, model = (call.arguments[place] for place in places)
    return type(stretched) is Area and is_shaped_like(model, stretched, functions)


def is_shaped_like(array: Node, area: Area, functions: Mapping[str, Function]) -> bool:
    """Whether an array has the shape of a range wherever their formula stands."""

    def shape(each: Area) -> Hashable:
        top, left, bottom, right, top_fixed, left_fixed, bottom_fixed, right_fixed = each.corners
        return bottom - top, right - left, top_fixed - bottom_fixed, left_fixed - right_fixed

    while type(array) is Operation and array.operator in ("()", "{}"):
        array = array.operands[0]
    arrays = array_operands(array, functions, True)
    return bool(arrays) and all(type(each) is Area and shape(each) == shape(area) for each in arrays)


def has_positions(tree: Node, functions: Mapping[str, Function] = BUILTINS) -> bool:
    """Whether it calls ROW or COLUMN, which give arrays only where arrays are expected."""
    return any(form_of(node, functions) in POSITIONS for node in walk(tree))


def without_let(tree: Node, functions: Mapping[str, Function], plain: bool = True) -> Node:
    """With the names that LET binds written out. Lowering merges the copies again.

    LET calculates with arrays even in a `plain` formula, so `{}` takes its place where that matters.
    """
    forms = {form_of(node, functions) for node in walk(tree)}
    if Form.LET not in forms or forms & {Form.LAMBDA, *POSITIONS} or is_volatile(tree, functions):
        return tree

    def expand(node: Node, bound: dict[str, tuple[Node, int]]) -> tuple[Node, int]:
        if type(node) is BoundName:
            return bound[node.name]
        if type(node) is Call and form_of(node, functions) is Form.LET:
            bound = bound.copy()
            for name, value in zip(node.arguments[:-1:2], node.arguments[1::2], strict=True):
                if type(name) is not BoundName:
                    raise ValueError
                bound[name.name] = expand(value, bound)
            result, size = expand(node.arguments[-1], bound)
            return Operation("{}" if plain and _needs_arrays(result, functions) else "()", (result,)), size
        children = [expand(child, bound) for child in node.children]
        return node.with_children(tuple(child for child, _ in children)), 1 + sum(
            size for _, size in children
        )

    try:
        expanded, size = expand(tree, {})
    except (KeyError, ValueError):  # a malformed LET, which the host answers
        return tree
    return expanded if size <= _LARGEST_TREE else tree


def _needs_arrays(tree: Node, functions: Mapping[str, Function]) -> bool:
    """Whether it surely gives one value, but another in a plain formula."""
    typed = as_typed(tree, functions)
    return not typed.size and typed.drops_values


def array_operands(tree: Node, functions: Mapping[str, Function], branches: bool) -> list[Node]:
    """The references and array constants to which an expression is applied element by element.

    Outside an array formula, IF and its kin do not take arrays: `branches` is then false.
    """
    if type(tree) is ArrayLiteral or (type(tree) is Area and not tree.corners.is_cell):
        return [tree]
    return [
        found
        for child in lifted_operands(tree, functions, branches)
        for found in array_operands(child, functions, branches)
    ]


def array_expression(tree: Node, functions: Mapping[str, Function]) -> Node | None:
    """What a `{}` holds, if it applies to all of its ranges element by element."""
    if type(tree) is not Operation or tree.operator != "{}" or has_positions(tree, functions):
        return None
    (inner,) = tree.operands
    arrays = array_operands(inner, functions, True)
    ranges = [node for node in walk(inner) if type(node) is Area and not node.corners.is_cell]
    is_elementwise = arrays and len(ranges) == sum(type(node) is Area for node in arrays)
    return inner if is_elementwise and not _is_area(inner) else None


def require_array(tree: Node, functions: Mapping[str, Function], branches: bool) -> None:
    """`IF(A1,B1:B9,0)` is an array or one value, as A1 says, and a program has one shape."""

    def is_always_array(node: Node) -> bool:
        if type(node) is ArrayLiteral or (type(node) is Area and not node.corners.is_cell):
            return True
        operands = lifted_operands(node, functions, branches)
        return any(map(is_always_array, operands[:1] if is_branching(node, functions) else operands))

    if not is_always_array(tree):
        raise _refusal("whether it is an array is known only as it runs")


def is_branching(node: Node, functions: Mapping[str, Function]) -> TypeGuard[Call]:
    return type(node) is Call and node.name in functions and bool(functions[node.name].branches)


def is_lifted(call: Call, functions: Mapping[str, Function], branches: bool) -> bool:
    """Whether it is called for each element of an array. Its result then holds 0 in place of a blank."""
    return any(
        array_operands(operand, functions, branches)
        for position, operand in enumerate(lifted_operands(call, functions, branches))
        if not functions[call.name].is_branch(position, len(call.arguments))
    )


def _blank_as_zero(node: Node, functions: Mapping[str, Function]) -> Node:
    if type(node) is Literal:
        return Literal(0.0) if node.value is None else node
    if is_branching(node, functions):
        function = functions[node.name]
        results = tuple(
            _blank_as_zero(argument, functions)
            if function.is_branch(position, len(node.arguments)) or function.form in (Form.IFERROR, Form.IFNA)
            else argument
            for position, argument in enumerate(node.arguments)
        )
        return node.with_children(results)
    if type(node) is Operation and len(node.operands) == 1 and node.operator in ("()", "+"):
        return node.with_children((_blank_as_zero(node.operands[0], functions),))
    if type(node) is Operation and node.operator not in ON_REFERENCES:
        return node
    if type(node) is Call and functions[node.name].gives_value:
        return node
    return Call("IF", (Call("ISBLANK", (node,)), Literal(0.0), node))


def _is_area(node: Node) -> bool:
    return (
        _is_area(node.operands[0])
        if type(node) is Operation and node.operator == "()"
        else type(node) is Area
    )


def lifted_operands(tree: Node, functions: Mapping[str, Function], branches: bool) -> list[Node]:
    if type(tree) is Operation:
        return [] if tree.operator in ON_REFERENCES else list(tree.operands)
    if type(tree) is not Call or (functions[tree.name].first_cell and _is_area(tree.arguments[0])):
        return []
    if functions[tree.name].branches:
        return list(tree.arguments) if branches else []
    takes = [functions[tree.name].parameter_at(position).takes for position in range(len(tree.arguments))]
    return [
        argument for argument, kind in zip(tree.arguments, takes, strict=True) if kind in SCALARS - STRICT
    ]


def as_filled(
    tree: Node, functions: Mapping[str, Function], origin: Rect, first: Rect, branches: bool
) -> tuple[Node, int]:
    """An expression over equally long columns, as a plain formula filled down from `first`; and their length.

    Its references count from `origin`.
    """
    lengths = set()

    def fixed(area: Area) -> Area:
        return Area(area.sheet, Corners.fixed(area.corners.at(origin.top, origin.left)))

    def rewrite(node: Node) -> Node:
        if type(node) is Area and not node.corners.is_cell:
            top, left, bottom, right = node.corners.at(origin.top, origin.left)
            lengths.add(bottom - top if right - left == 1 else 0)
            offset = top - first.top
            return Area(node.sheet, Corners(offset, left, offset, left, False, True, False, True))
        if type(node) not in (Area, Literal, Call, Operation):
            raise _refusal("it is an array of another shape than a column")
        lifted = set(map(id, lifted_operands(node, functions, branches)))
        if type(node) is Area:
            return fixed(node)
        for_one = node.with_children(
            tuple(
                rewrite(child) if id(child) in lifted else with_areas(child, fixed) for child in node.children
            )
        )
        in_array = type(node) is Call and is_lifted(node, functions, branches)
        return _blank_as_zero(for_one, functions) if in_array else for_one

    filled = rewrite(tree)
    if len(lengths) != 1 or 0 in lengths or is_volatile(tree, functions) or has_positions(tree, functions):
        raise _refusal("it is an array of another shape than a column")
    require_array(tree, functions, branches)
    return filled, lengths.pop()


def pattern(tree: Node, strip: Rect) -> Hashable:
    """Equal for formulas that one program serves: they differ only in where they point."""
    areas: dict[Area, int] = {}
    tokens: list[Hashable] = []
    for node in walk(tree):
        if type(node) is Area:
            rect, corners = node.corners.at(strip.top, strip.left), node.corners
            flags = corners.flags if strip.size > 1 else corners.is_cell
            tokens.append((areas.setdefault(node, len(areas)), rect.height, rect.width, flags))
        elif type(node) is Call:
            tokens.append((node.name, len(node.arguments)))
        elif type(node) is Operation:
            tokens.append((node.operator, len(node.operands)))
        else:
            tokens.append(len(node.children) or node)
    return tuple(tokens)
