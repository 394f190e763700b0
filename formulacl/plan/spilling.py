"""Where a formula typed in Excel 365 differs from a plain one, which intersects ranges and never spills."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence

from formulacl.formula.nodes import (
    OMITTED,
    Area,
    ArrayLiteral,
    BoundName,
    Call,
    Invoke,
    Literal,
    Node,
    Operation,
    TableRef,
)
from formulacl.formula.structured import THIS_ROW
from formulacl.formula.vocabulary import FUNCTION_PREFIXES
from formulacl.functions.core.declaration import SCALARS, Function, Takes
from formulacl.functions.core.traits import POSITIONS, Form
from formulacl.records import NamedTuple


class Size(enum.IntEnum):
    """How many values an expression gives in an array formula."""

    ONE = 0
    UNSURE = 1  # known only as it runs
    MANY = 2


_SIZES = {"never": Size.ONE, "sometimes": Size.UNSURE, "usually": Size.MANY}


class Inferred(NamedTuple):
    """What array calculation makes of an expression."""

    size: Size
    lost: Size  # the most that a plain formula cuts down to one value, anywhere within it
    # With each call that needs it calculated as an array. A plain formula of this gives the same one value.
    tree: Node
    is_reference: bool = False
    is_constant: bool = False  # a plain formula calculates with array constants too
    unmended: bool = False  # something is lost that no call in `tree` makes up for

    @property
    def is_plain(self) -> bool:
        """Whether a plain formula surely means the same."""
        return not self.size and not self.lost

    @property
    def drops_values(self) -> bool:
        """Whether a plain formula surely means something else."""
        return Size.MANY in (self.size, self.lost)


def _as_array(call: Node) -> Node:
    return Operation("{}", (call,))


def as_typed(
    tree: Node, functions: Mapping[str, Function], as_array: Callable[[Node], Node] = _as_array
) -> Inferred:
    """Of a resolved tree. `as_array` gives the node that calculates a call as an array formula does."""
    return _Survey(functions, as_array).visit(tree, Size.MANY, {})


def gives_one_value(tree: Node, functions: Mapping[str, Function]) -> bool:
    """Whether it surely gives one value, and the same one in a plain formula as in an array formula."""
    return as_typed(tree, functions).is_plain


def in_each_cell(tree: Node, functions: Mapping[str, Function], dynamic: bool) -> Node:
    """A plain formula that gives what this one does as an array formula of one cell."""
    typed = as_typed(tree, functions)
    return Operation("{#}" if dynamic else "{1}", (tree,)) if typed.size else typed.tree


_Scope = Mapping[str, Inferred]


class _Survey(NamedTuple):
    """`stake` is the most that can be lost at a node: nothing, where even a plain formula takes arrays."""

    functions: Mapping[str, Function]
    as_array: Callable[[Node], Node]
    in_array: bool = False  # within a defined name

    def visit(self, node: Node, stake: Size, scope: _Scope) -> Inferred:
        if type(node) is Area:
            return Inferred(Size.ONE if node.corners.is_cell else Size.MANY, Size.ONE, node, True)
        if type(node) is Operation:
            return self.operation(node, stake, scope)
        if type(node) is Call:
            return self.call(node, stake, scope)
        if type(node) is TableRef:
            is_cell = node.items == THIS_ROW and node.first_column == node.last_column
            return Inferred(Size.ONE if is_cell else Size.MANY, Size.ONE, node, True)
        if type(node) is ArrayLiteral:
            size = Size.ONE if len(node.rows) == len(node.rows[0]) == 1 else Size.MANY
            return Inferred(size, Size.ONE, node, is_constant=True)
        if type(node) is BoundName:
            bound = scope.get(node.name)
            return Inferred(bound.size if bound else Size.UNSURE, Size.ONE, node)
        if type(node) is Invoke:
            return Inferred(Size.UNSURE, Size.UNSURE, self.as_array(node))
        return Inferred(Size.ONE, Size.ONE, node)

    def value(self, node: Node, stake: Size, scope: _Scope) -> Inferred:
        """An expression that stands where one value is expected."""
        found = self.visit(node, stake, scope)
        if found.size and stake and not found.is_constant:
            lost = min(found.size, stake, Size.MANY if found.is_reference else Size.UNSURE)
            unmended = found.unmended or (found.is_reference and stake is Size.MANY)
            return found._replace(lost=max(found.lost, lost), is_reference=False, unmended=unmended)
        return found._replace(is_reference=False) if found.is_reference else found

    def operation(self, node: Operation, stake: Size, scope: _Scope) -> Inferred:
        if node.operator in ("{}", "{#}", "{1}"):
            found = self._replace(in_array=True).visit(node.operands[0], Size.ONE, scope)
            return found._replace(tree=node, size=found.size if node.operator == "{}" else Size.ONE)
        if node.operator == "()":
            found = self.visit(node.operands[0], stake, scope)
            return found._replace(tree=node.with_children((found.tree,)))
        if node.operator in (":", " ", ","):
            parts = [self.visit(operand, stake, scope) for operand in node.operands]
            size = Size.UNSURE if node.operator == " " else Size.MANY
            return _joined(node, parts)._replace(size=size, is_reference=True)
        links = [node]  # a loop, since a chain can be thousands long
        while type(left := links[-1].operands[0]) is Operation and left.operator in ("+", "-", "*", "/", "&"):
            links.append(left)
        found = self.value(left, stake, scope)
        for link in reversed(links):
            found = _joined(link, [found, *[self.value(each, stake, scope) for each in link.operands[1:]]])
        return found

    def call(self, node: Call, stake: Size, scope: _Scope) -> Inferred:
        name, count = node.name, len(node.arguments)
        function = self.functions.get(name)
        if function is None or not function.accepts(count):
            return Inferred(Size.ONE, Size.ONE, node)
        if function.form in (Form.LET, Form.LAMBDA):
            return self.binding(node, min(stake, Size.UNSURE), scope)
        branching = bool(function.branches)
        if branching and not self.in_array and function.form not in (Form.IFS, Form.SWITCH):
            stake = Size.MANY  # IF intersects even within SUMPRODUCT
        # Excel is not known to calculate arrays for its later functions in a plain formula, as we do.
        in_matrix = min(stake, Size.UNSURE if FUNCTION_PREFIXES.get(name) else Size.ONE)
        parts, lifted, needs_arrays = [], [], False
        for place, argument in enumerate(node.arguments):
            takes = function.parameter_at(place).takes
            if takes not in SCALARS:
                part = self.visit(argument, in_matrix if takes is Takes.MATRIX else stake, scope)
                needs_arrays |= part.unmended
            elif function.first_cell and type(argument) is Area:
                part = Inferred(Size.ONE, Size.ONE, argument)
            else:
                passed_on = function.is_branch(place, count)
                lifted.append(part := (self.visit if passed_on else self.value)(argument, stake, scope))
            parts.append(part)
        own = _own_size(self.functions, node, parts)
        found = _joined(node, parts)._replace(
            size=max([own, *(part.size for part in lifted)]),
            is_reference=any(part.is_reference for part in lifted) if branching else function.gives_reference,
            is_constant=not own and all(part.is_constant for part in lifted if part.size),
        )
        if own and stake and function.form in POSITIONS:
            found = found._replace(lost=max(found.lost, min(own, stake)), unmended=True)
        return found._replace(tree=self.as_array(node), unmended=False) if needs_arrays else found

    def binding(self, node: Call, stake: Size, scope: _Scope) -> Inferred:
        """These calculate with whole arrays wherever they stand, but Excel saves them as array formulas."""
        *declared, body = node.arguments
        scope, parts = dict(scope), []
        for place, name in enumerate(declared):
            if type(name) is BoundName and node.name == "LAMBDA":
                scope.pop(name.name, None)
            elif type(name) is BoundName and place % 2 == 0:
                parts.append(self.visit(declared[place + 1], stake, scope))
                scope[name.name] = parts[-1]
        parts.append(self.visit(body, stake, scope))
        lost = min(max(part.lost for part in parts), Size.UNSURE)
        return Inferred(
            parts[-1].size if node.name == "LET" else Size.ONE, lost, node, parts[-1].is_reference
        )


def _joined(node: Node, parts: Sequence[Inferred]) -> Inferred:
    """An operation on these, element by element."""
    size = lost = Size.ONE
    is_constant, unmended = True, False
    for part in parts:
        size, lost, unmended = max(size, part.size), max(lost, part.lost), unmended or part.unmended
        is_constant &= part.is_constant or not part.size
    tree = node.with_children(tuple([part.tree for part in parts])) if lost else node
    return Inferred(size, lost, tree, False, is_constant, unmended)


def _own_size(functions: Mapping[str, Function], call: Call, parts: Sequence[Inferred]) -> Size:
    """Of the result, where no array stands in place of one value."""
    function = functions[call.name]
    match function.form, call.arguments:
        case Form.AGGREGATE, (number, _, _, _) if type(number) is not Literal or number.value in range(
            14, 20
        ):
            return parts[3].size
        case Form.ROW | Form.COLUMN, (Area(_, corners),):
            one_line = _is_one_row(corners) if function.form is Form.ROW else _is_one_column(corners)
            return Size.ONE if one_line else Size.MANY
        case Form.INDEX, _:
            return _index_size(call.arguments, functions) if parts[0].size else Size.ONE
        case Form.OFFSET, (_, _, _, *extent):
            return _offset_size(parts[0].size, extent)
        case Form.INDIRECT, (Call("ADDRESS"), *_):
            return Size.ONE
        case Form.XLOOKUP, (_, searched, results, *_):
            return max([_line_size(searched, results), *(part.size for part in parts[3:4])])
    size = _SIZES[function.spilling(call.arguments)]
    if function.shaped_like:
        place = function.position_of(function.shaped_like)
        if call.arguments[place : place + 1] not in ((), (OMITTED,)):
            return min(size, parts[place].size)
    return Size.ONE if function.uses_own_cell(len(parts)) and function.shaped_like else size


def _is_one_row(corners: tuple[int, ...]) -> bool:
    return corners[0::4] == corners[2::4]


def _is_one_column(corners: tuple[int, ...]) -> bool:
    return corners[1::4] == corners[3::4]


def _lines(node: Node) -> tuple[bool, bool]:
    """Whether it is surely one row, and whether surely one column."""
    if type(node) is Area:
        return _is_one_row(node.corners), _is_one_column(node.corners)
    if type(node) is TableRef:
        return node.items == THIS_ROW, node.first_column == node.last_column
    if type(node) is ArrayLiteral:
        return len(node.rows) == 1, len(node.rows[0]) == 1
    return False, False


def _is_positive(node: Node, functions: Mapping[str, Function]) -> bool:
    match node:
        case Literal(float(number)):
            return number >= 1
        case Call(name) if name in functions and functions[name].counts_from_one:
            return True
        case Call("RANDBETWEEN", (lowest, _)):
            return _is_positive(lowest, functions)
        case Operation("+" | "*" | "()", operands):
            return all(_is_positive(operand, functions) for operand in operands)
    return False


def _index_size(arguments: Sequence[Node], functions: Mapping[str, Function]) -> Size:
    """An index of 0 gives the whole line."""
    source, *indexes = arguments[:3]
    lines = _lines(source)
    if len(indexes) == 1:
        return Size.ONE if any(lines) and _is_positive(indexes[0], functions) else Size.UNSURE
    free = [index for index, is_line in zip(indexes, lines, strict=False) if not is_line]
    if type(source) is Area and any(index in (OMITTED, Literal(0.0)) for index in free):
        return Size.MANY
    return Size.ONE if all(_is_positive(index, functions) for index in free) else Size.UNSURE


def _offset_size(origin: Size, extent: Sequence[Node]) -> Size:
    given = [node for node in extent if node != OMITTED]
    if not given:
        return origin
    if any(type(node) is Literal and node.value != 1 for node in given):
        return Size.MANY
    is_cell = all(type(node) is Literal for node in given) and (len(given) == 2 or not origin)
    return Size.ONE if is_cell else Size.UNSURE


def _line_size(searched: Node, results: Node) -> Size:
    """XLOOKUP gives a line of its results, across the direction of the search."""
    found, along = _lines(results), _lines(searched)
    if not any(found):
        return Size.MANY if type(results) is Area else Size.UNSURE
    if any(along) and not all(found) and along != found:
        return Size.MANY
    if type(searched) is Area and type(results) is Area and not all(found):
        # A range that grows is one cell at first, and that is searched across all of a fixed line.
        down = found[1]
        if searched.corners.along(down).length is None and results.corners.along(down).length is not None:
            return Size.UNSURE
    return Size.ONE
