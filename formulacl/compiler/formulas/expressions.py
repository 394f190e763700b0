"""Lowers a formula's syntax tree to IR, within a frame."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.formulas.grids import Grid
from formulacl.compiler.formulas.pools import Listed, Looped, Pool, Run, counted_as
from formulacl.compiler.formulas.rewriting import (
    ON_REFERENCES,
    array_expression,
    array_operands,
    has_positions,
    is_lifted,
    is_volatile,
    require_array,
)
from formulacl.compiler.ir import Expr, NotCompilable, Op, Type
from formulacl.compiler.python import inline, inline_helper
from formulacl.compiler.symbolic import StandIn, SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import OMITTED, Area, ArrayLiteral, Call, Literal, Operation
from formulacl.functions.core.declaration import REQUIRED, STRICT, Parameter, Takes
from formulacl.functions.core.operators import power, snap
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.traits import Form
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, CellError, Value

_ARITHMETIC = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL, "/": Op.DIV}
_COMPARISONS = {"=": Op.EQ, "<>": Op.NE, "<": Op.LT, "<=": Op.LE, ">": Op.LT, ">=": Op.LE}


class Element(NamedTuple):
    """The place in an array expression that is being lowered."""

    row: Expr
    column: Expr
    arrays: Collection[syntax.Node]

    def is_of(self, node: syntax.Node) -> bool:
        """An equal node may stand elsewhere in the formula, where it is taken whole."""
        return any(node is array for array in self.arrays)


class Lowering:
    """`repeated` are subtrees to calculate once for all lanes. `split` says why parts stay on the host."""

    def __init__(self, frame: Frame, repeated: Collection[syntax.Node] = ()) -> None:
        self.frame, self.b, self.coerce = frame, frame.b, frame.coerce
        self._repeated = repeated
        self.split: list[str] = []
        # Inside an array expression: the element being calculated, and the arrays that it takes it from.
        self.element: Element | None = None

    def formula(self, tree: syntax.Node) -> Expr:
        """Raises NotCompilable if nothing of it would be left for the program to do."""
        if type(tree) is Operation and tree.operator in ("+", "-") and len(tree.operands) == 2:
            return self._arithmetic(tree, last=True)
        return self._lowered(tree)

    def form(self, call: Call) -> Form | None:
        return self.frame.functions[call.name].form

    def value(self, node: syntax.Node) -> Expr:
        frame = self.frame
        if type(node) is Literal or (type(node) is Area and node.corners.is_cell) or self._on_elements(node):
            return self._lowered(node)
        if frame.hoists and not frame.varies(node) and not _is_constant(node):
            return frame.hosted(node)
        reasons = len(self.split)
        try:
            with frame.feeds.tentative():
                return (
                    self._shared(node) if self._repeated and node in self._repeated else self._lowered(node)
                )
        except NotCompilable as reason:
            if array_operands(node, frame.functions, True) or is_volatile(node, frame.functions):
                raise
            if any(map(_is_union, syntax.walk(node))):  # the host supplies one value
                raise
            self.split[reasons:] = [str(reason)]
            return frame.hosted(node)

    def number(self, node: syntax.Node, strict: bool = False) -> Expr:
        return self.coerce.number(self.value(node), strict)

    def logical(self, node: syntax.Node) -> Expr:
        return self.coerce.logical(self.value(node))

    def boxed(self, node: syntax.Node) -> Expr:
        """Its box. No lane fails: an error is a value."""
        return self.coerce.caught(lambda: self.value(node))

    def _on_elements(self, node: syntax.Node) -> bool:
        return self.element is not None and any(self.element.is_of(each) for each in syntax.walk(node))

    def _shared(self, node: syntax.Node) -> Expr:
        b = self.b

        def for_all_lanes() -> tuple[Expr, Expr]:
            active, b.active = b.active, b.true
            outcome = b.attempt(lambda: self._lowered(node))
            b.active = active
            return outcome

        value, error = b.once(("shared", node), for_all_lanes)
        self.coerce.rethrow(error)
        return value

    def _lowered(self, node: syntax.Node) -> Expr:
        if type(node) is Literal:
            return self._literal(node.value)
        if self.element and self.element.is_of(node):
            return self.range(node).at(self.element.row, self.element.column)
        if type(node) is Area and node.corners.is_cell:
            return self.frame.cell(node)
        if type(node) is Operation:
            return self._operation(node)
        if type(node) is Call:
            result = self.frame.lower_call(self, node)
            if self.element and result.type is Type.WORD and is_lifted(node, self.frame.functions, True):
                return self.b.select(self.b.eq(result, BLANK), self.b.word(0), result)
            return result
        raise NotCompilable("it gives an array" if type(node) in (Area, ArrayLiteral) else "it uses a LAMBDA")

    def _literal(self, value: Value) -> Expr:
        b = self.b
        if isinstance(value, str):
            return self.frame.feeds.word(("text", value), lambda launch: launch.book.strings.box(value))
        if isinstance(value, CellError):
            b.fail(b.true, value)
            return b.const(0.0)
        return b.word(BLANK) if value is None else b.const(value)

    def _operation(self, node: Operation) -> Expr:
        b, symbol = self.b, node.operator
        if symbol == "&" or symbol in ON_REFERENCES:
            raise NotCompilable("it joins text" if symbol == "&" else "it calculates a reference or an array")
        if len(node.operands) == 1:
            (operand,) = node.operands
            if symbol == "-":
                return b.sub(0.0, self.number(operand))
            if symbol == "%":
                return b.storable(b.op(Op.DIV, self.number(operand), 100.0))
            return self.value(operand)
        if symbol not in _COMPARISONS:
            return self._arithmetic(node)
        left, right = (self.coerce.checked(self.value(operand)) for operand in node.operands)
        order = self.coerce.compare(left, right, symbol not in ("=", "<>"))
        return b.op(_COMPARISONS[symbol], *((0.0, order) if symbol.startswith(">") else (order, 0.0)))

    def _arithmetic(self, node: Operation, last: bool = False) -> Expr:
        b = self.b
        left, right = map(self.number, node.operands)
        if node.operator == "^":
            return b.storable(inline_helper(b, power, left, right))
        if node.operator == "/":
            b.fail(b.eq(right, 0.0), CellError.DIV0)
        result = b.op(_ARITHMETIC[node.operator], left, right)
        return b.storable(inline_helper(b, snap, result, left) if last else result)

    def inlined(
        self, call: Call, places: Collection[int] = (), stand_in: Callable[[], StandIn] | None = None
    ) -> Expr:
        """A call of a function whose body is translated, with a stand-in for the ranges in those places.

        That is made last, as the host meets the errors in ranges after those of other arguments.
        """
        function = self.frame.functions[call.name]
        arguments: list[Any] = [self.frame] if function.takes_context else []
        try:
            for position, node in enumerate(call.arguments):
                parameter = function.parameter_at(position)
                if position in places:
                    arguments.append(None)
                    continue
                if parameter.takes is Takes.POOLED:
                    arguments.append(self._pool(call.arguments[position:], parameter.pool))
                    break
                arguments.append(self._argument(node, parameter))
        except NotCompilable as reason:
            raise NotCompilable(f"{call.name}: {reason}") from None
        if stand_in:
            made = stand_in()
            arguments = [made if place in places else each for place, each in enumerate(arguments)]
        try:
            with self.frame.feeds.tentative():
                result = inline(self.b, function, arguments)
        except NotCompilable:
            # A body may read a text that is written in the formula, as WORKDAY.INTL does its weekend.
            texts = {
                position + function.takes_context: node.value
                for position, node in enumerate(call.arguments)
                if type(node) is Literal and isinstance(node.value, str)
                if function.parameter_at(position).takes in (Takes.VALUE, Takes.STRICT_VALUE)
            }
            if not texts:
                raise
            result = inline(self.b, function, [texts.get(at, each) for at, each in enumerate(arguments)])
        return self.b.storable(result) if result.type is Type.REAL else result

    def _argument(self, node: syntax.Node, parameter: Parameter) -> Any:
        takes = parameter.takes
        if node == OMITTED and (default := parameter.default) is not REQUIRED:
            if default is None:
                return None
            node = Literal(float(default) if type(default) is int else default)
        elif node == OMITTED and takes in STRICT:
            node = Literal(CellError.NA)
        if takes in (Takes.NUMBER, Takes.STRICT_NUMBER):
            return self.number(node, takes in STRICT)
        if takes in (Takes.INTEGER, Takes.STRICT_INTEGER):
            number = self.number(node, takes in STRICT)
            return (
                self.b.op(Op.TRUNC, number) if number.constant is None else self.b.const(int(number.constant))
            )
        if takes is Takes.LOGICAL:
            return self.logical(node)
        if takes in (Takes.VALUE, Takes.STRICT_VALUE):
            return self.boxed(node)
        if takes is Takes.TEXT and type(node) is Literal and isinstance(node.value, str):
            return node.value
        if takes in (Takes.RANGE, Takes.MATRIX):
            return self.range(node, takes is Takes.MATRIX)
        raise NotCompilable("it takes text" if takes is Takes.TEXT else "it takes references or LAMBDAs")

    def range(self, node: syntax.Node, matrix: bool = False) -> SymbolicRange:
        """`matrix` calculates an expression as an array even in a plain formula."""
        b, frame = self.b, self.frame
        if type(node) is Area:
            return frame.range(node)
        if type(node) is ArrayLiteral:
            values = [item.value for row in node.rows for item in row]
            slot = frame.feeds.buffer(node, lambda launch: Span.of(launch.book.strings.box_all(values)))
            height, width = b.const(len(node.rows)), b.const(len(node.rows[0]))

            def read(row: Expr, column: Expr) -> Expr:
                return b.gather(slot, b.add(b.mul(row, width), column))

            return Grid(b, height, width, read, lambda: (slot, b.const(0.0), b.mul(height, width)))
        if matrix and has_positions(node, frame.functions):
            raise NotCompilable("ROW or COLUMN gives an array here")
        if inner := array_expression(node, frame.functions):
            require_array(inner, frame.functions, True)
            return self._elementwise(inner, array_operands(inner, frame.functions, True))
        if (matrix or frame.arrays) and (arrays := array_operands(node, frame.functions, frame.arrays)):
            require_array(node, frame.functions, frame.arrays)
            return self._elementwise(node, arrays)
        box = self.boxed(node) if matrix else self.coerce.box(self.coerce.checked(self.value(node)))
        return Grid(b, b.const(1.0), b.const(1.0), lambda row, column: box)

    def _elementwise(self, node: syntax.Node, arrays: list[syntax.Node]) -> SymbolicRange:
        b, frame = self.b, self.frame
        shapes = {
            frame.shape(array) if type(array) is Area else (len(array.rows), len(array.rows[0]))  # type: ignore[attr-defined]
            for array in arrays
        }
        shape = shapes.pop()
        if shapes or shape is None or is_volatile(node, frame.functions):
            raise NotCompilable("its arrays differ in shape")
        frame.afford(shape[0] * shape[1])

        def read(row: Expr, column: Expr) -> Expr:
            outer, self.element = self.element, Element(row, column, arrays)
            try:
                return self.boxed(node)
            finally:
                self.element = outer

        return Grid(b, b.const(shape[0]), b.const(shape[1]), read)

    def _pool(self, arguments: tuple[syntax.Node, ...], pool: type[Numbers]) -> Pool:
        runs = []
        for argument in arguments:
            for node in argument.children if _is_union(argument) else (argument,):
                runs.append(self.run(node, pool))
                if pool.in_arrays and type(node) is not Area and not isinstance(runs[-1], Listed):
                    raise NotCompilable("text and logicals count differently in an array and in cells")
                if pool.on_error == "raise":
                    self.coerce.rethrow(runs[-1].measure("error"))
        return Pool(self.b, runs)

    def run(self, node: syntax.Node, pool: type[Numbers]) -> Run:
        b, coerce, frame = self.b, self.coerce, self.frame
        if type(node) is Area:
            return frame.run(node, pool)
        is_array = type(node) is ArrayLiteral or array_expression(node, frame.functions)
        if is_array or (frame.arrays and array_operands(node, frame.functions, True)):
            return frame.reduced(node, pool) or Looped(b, coerce, self.range(node), pool)
        if pool.on_error == "raise":
            return Listed(b, [(self._direct(node), b.true)])
        number, error = b.attempt(lambda: self._direct(node))
        counts = b.true if pool.on_error == "count" else b.eq(error, 0)
        return Listed(b, [(b.select(b.eq(error, 0), number, 0.0), counts)])

    def _direct(self, node: syntax.Node) -> Expr:
        if node == OMITTED:
            return self.b.const(0.0)
        value = self.value(node)
        if value.type is Type.WORD:
            # Text, logicals and blanks count or not by whether they came by reference, which the host knows.
            self.b.defer(self.b.both(self.b.le(BLANK, value), self.b.lt(value, ERROR)))
            return self.b.op(Op.AS_REAL, self.coerce.checked(value))
        return self.coerce.number(value)


def listed(frame: Frame, cells: list[Area], pool: type[Numbers]) -> Run:
    """The run of a few cells, which may then come from registers."""
    b, coerce, items = frame.b, frame.coerce, []
    for area in cells:
        if pool.on_error == "raise":
            value = coerce.checked(frame.cell(area))
        else:
            value = coerce.caught(functools.partial(frame.cell, area))
        items.append(
            (value, b.true) if value.type is Type.REAL else counted_as(b, coerce, coerce.box(value), pool)
        )
    return Listed(b, items)


def _is_union(node: syntax.Node) -> bool:
    return type(node) is Operation and node.operator == ","


def _is_constant(node: syntax.Node) -> bool:
    """Whether it is arithmetic on numbers written in the formula, such as `-1` or `5%`."""
    return all(
        each.operator != "&" if type(each) is Operation else type(each) is Literal
        for each in syntax.walk(node)
    )
