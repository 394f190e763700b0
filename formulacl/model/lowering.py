"""Lowers a live formula. All that is not live is folded, and arrays have shapes that are known now."""

from __future__ import annotations

from typing import cast

from formulacl.compiler.formulas.expressions import Element, Lowering, listed
from formulacl.compiler.formulas.grids import Grid
from formulacl.compiler.formulas.pools import Looped, Run
from formulacl.compiler.formulas.rewriting import (
    ON_REFERENCES,
    has_positions,
    is_branching,
    is_volatile,
    lifted_operands,
)
from formulacl.compiler.ir import Node, NotCompilable, Op, Type
from formulacl.compiler.python.statements import Located
from formulacl.compiler.queries.arguments import bare
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, ArrayLiteral, Call, Literal, Operation
from formulacl.functions.core.declaration import form_of
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Range, Reference, Union
from formulacl.functions.core.traits import Form
from formulacl.model.forms import known_form
from formulacl.model.frame import ScenarioFrame
from formulacl.model.hoisting import AS_ARRAY, hoist, hoisted
from formulacl.model.patterns import Slot, Slots
from formulacl.model.ranges import block, is_mostly_blank
from formulacl.model.shortcuts import simplified
from formulacl.plan.spilling import as_typed
from formulacl.sheet.values import LARGEST, LOGICAL, Boxes, Value, is_logical

Shape = tuple[int, int]

_PLAIN = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL, "/": Op.DIV}
_LARGEST_ARRAY = 1 << 20


class ScenarioLowering(Lowering):
    frame: ScenarioFrame

    def __init__(self, frame: ScenarioFrame) -> None:
        super().__init__(frame)
        self._depth = 0  # in the operands of arrays, whose elements are counted with those
        self._folded: dict[int, tuple[Boxes | None, syntax.Node]] = {}

    def whole(self, tree: syntax.Node) -> Node:
        """The value of the member's cell in this round."""
        frame, rect, tree = self.frame, self.frame.member.part.rect, simplified(self.frame, tree)
        arrays = self.arrays_in(tree) if frame.arrays else []
        if not arrays and (rect.size == 1 or not frame.arrays):
            return self.formula(tree)
        if not arrays or self._shape_of(tree, arrays) != (rect.height, rect.width):
            raise NotCompilable("the size of its array is known only as it runs")
        row, column = (
            frame.memory.sequence(each[: rect.size] - each[0])
            for each in (frame.member.rows, frame.member.columns)
        )
        self.element = Element(row, column, arrays)
        return self.formula(tree)

    def value(self, node: syntax.Node) -> Node:
        if type(node) in (Literal, Area) or self.frame.is_live(node) or self._on_elements(node):
            return self._lowered(node)
        boxes, inner = self.frame.boxes(node), bare(node)
        word = self.frame.memory.read(boxes)
        if type(inner) is Call:
            is_value = self.frame.functions[inner.name].gives_value
        else:
            is_value = (
                type(inner) is Operation and len(inner.operands) == 2 and inner.operator not in ON_REFERENCES
            )
        # As a box, AND and its kin could not tell it from a logical in a cell, and would ask the host.
        return self.b.eq(word, LOGICAL + 1) if is_value and is_logical(boxes).all() else word

    def _literal(self, value: Value) -> Node:
        if isinstance(value, str):
            return self.b.word(self.frame.book.strings.box(value))
        return super()._literal(value)

    def _lowered(self, node: syntax.Node) -> Node:
        b, frame = self.b, self.frame
        if self.element and self.element.is_of(node):
            cells, (row, column, _) = self._array(node), self.element
            lines = [
                b.const(0.0) if size.constant == 1 else line
                for size, line in ((cells.height, row), (cells.width, column))
            ]
            return _unboxed(cells.at(*lines))
        if type(node) is Slot:
            return frame.cell(node)
        if type(node) is Operation and node.operator in AS_ARRAY and not self.element:
            return self._as_array_formula(node)
        if type(node) is Call and (found := hoisted(frame, node)):
            return found
        if type(node) is not Call or not frame.functions[node.name].builtin:
            return super()._lowered(node)
        if self._is_matrix_call(node) and self._known_shape(node) == (1, 1):
            return _unboxed(self._array(node).at(b.const(0.0), b.const(0.0)))
        try:
            return known_form(self, node) or super()._lowered(node)
        except Located:  # in a helper, which a workbook's author has never heard of
            raise NotCompilable(f"{node.name} runs on the host alone") from None

    def _as_array_formula(self, node: Operation) -> Node:
        """A part of a plain formula that is calculated as an array formula of one cell."""
        frame, (inner,) = self.frame, node.operands
        outer, frame.arrays = frame.arrays, True
        try:
            is_whole = node.operator != "{}"
            if arrays := self.arrays_in(inner):
                self.element = Element(self.b.const(0.0), self.b.const(0.0), arrays)
            is_one = not arrays or self._shape_of(inner, arrays) == (1, 1)
            if not is_one or (not is_whole and as_typed(inner, frame.functions).size):
                raise NotCompilable("it calculates a reference or an array")
            return self.formula(inner) if is_whole else self._lowered(inner)
        finally:
            frame.arrays, self.element = outer, None

    def _arithmetic(self, node: Operation, last: bool = False) -> Node:
        b = self.frame.b
        if not b.speculating or node.operator == "^":
            return super()._arithmetic(node, last)
        result, left = self._unchecked(node)
        return b.storable(b.snapped(result, left) if last else result)

    def _unchecked(self, node: Operation) -> tuple[Node, Node]:
        """The result and the left operand. An infinity or a NaN will show in the last result."""
        b, numbers = self.frame.b, []
        for position, operand in enumerate(node.operands):
            while type(operand) is Operation and operand.operator == "()" and self.frame.is_live(operand):
                operand = operand.operands[0]
            is_plain = (
                type(operand) is Operation and operand.operator in _PLAIN and len(operand.operands) == 2
            )
            if not (is_plain and self.frame.is_live(operand)):
                numbers.append(self.number(operand))
                continue
            assert type(operand) is Operation
            numbers.append(self._unchecked(operand)[0])
            b.doubt_tiny(numbers[-1])
            if position and node.operator == "/":
                b.doubt(b.lt(LARGEST, b.op(Op.FABS, numbers[-1])))
        return b.op(_PLAIN[node.operator], *numbers), numbers[0]

    def _constant_array(self, node: syntax.Node) -> Boxes | None:
        """The boxes of an array that the host can calculate now."""
        frame = self.frame
        if id(node) not in self._folded:
            boxes, chooses = None, any(is_branching(each, frame.functions) for each in syntax.walk(node))
            if not frame.varies(node) and (frame.arrays or not chooses):
                found = frame.operands(node, True)[0]
                is_array = isinstance(found, Range) and not isinstance(found, Union | Reference)
                if is_array and 1 < found.shape[0] * found.shape[1] <= _LARGEST_ARRAY:
                    boxes = found.boxes(frame.book.strings, found.shape)
                elif type(found) is Reference and 1 < found.rect.size <= _LARGEST_ARRAY:
                    boxes = frame.layout.words(found.sheet.index, found.rect)
            self._folded[id(node)] = boxes, node
        return self._folded[id(node)][0]

    def arrays_in(self, node: syntax.Node) -> list[syntax.Node]:
        """What an expression is applied to element by element."""
        if type(node) is Area:
            return [] if node.corners.is_cell else [node]
        if type(node) is Literal:
            return []
        if self._constant_array(node) is not None or type(node) is ArrayLiteral or self._is_matrix_call(node):
            return [node]
        operands = lifted_operands(node, self.frame.functions, self.frame.arrays)
        arrays = [array for operand in operands for array in self.arrays_in(operand)]
        if is_branching(node, self.frame.functions) and arrays:
            if not self.arrays_in(node.arguments[0]):
                raise NotCompilable("one condition chooses between arrays")
            if any(map(self._is_product, arrays)):
                raise NotCompilable("it takes only some elements of a matrix product")
        return arrays

    def _known_shape(self, node: syntax.Node) -> Shape:
        if type(node) is Area:
            if (shape := self.frame.shape(node)) is None:
                raise NotCompilable("its arrays differ in shape")
            if is_mostly_blank(self.frame, node):
                raise NotCompilable("it would loop over the blanks of a long range")
            return shape
        if (boxes := self._constant_array(node)) is not None:
            return boxes.shape[0], boxes.shape[1]
        if self._is_matrix_call(node):
            first, *rest = map(self._known_shape, node.children)
            if rest and first[1] != rest[0][0]:
                raise NotCompilable("the shape of a matrix is known only as it runs")
            return (first[0], rest[0][1]) if rest else (first[1], first[0])
        return (1, 1) if type(node) is ArrayLiteral else self._shape_of(node, self.arrays_in(node))

    def _shape_of(self, node: syntax.Node, arrays: list[syntax.Node]) -> Shape:
        """A single row or column repeats."""
        shapes = [(1, 1), *map(self._known_shape, arrays)]
        heights, widths = ({1, *sizes} for sizes in zip(*shapes, strict=True))
        if len(heights) > 2 or len(widths) > 2:
            raise NotCompilable("its arrays differ in shape")
        if arrays and is_volatile(node, self.frame.functions):
            raise NotCompilable("it draws an array")
        return max(heights), max(widths)

    def _array(self, node: syntax.Node) -> SymbolicRange:
        outer, self.element = self.element, None
        self._depth += 1
        try:
            return self.range(node, True)
        finally:
            self.element, self._depth = outer, self._depth - 1

    def range(self, node: syntax.Node, matrix: bool = False) -> SymbolicRange:
        b, frame = self.b, self.frame
        as_array = matrix or frame.arrays or type(node) is ArrayLiteral or self._is_product(node)
        if type(node) is Area or not as_array or (not frame.arrays and has_positions(node, frame.functions)):
            return super().range(node, matrix)
        if (boxes := self._constant_array(node)) is not None:
            return block(frame, boxes)
        arrays = self.arrays_in(node)
        if not arrays or type(node) is ArrayLiteral:
            return super().range(node, matrix)
        (height, width), is_outermost = self._known_shape(node), not self._depth
        frame.afford(height * width)
        for child in node.children:
            hoist(self, child, lambda _: True)

        def read(row: Node, column: Node) -> Node:
            with frame.repeating(height * width if is_outermost else 1):
                return element(row, column)

        def element(row: Node, column: Node) -> Node:
            if self._is_product(node):
                return self._product(node, row, column)
            if self._is_matrix_call(node):
                return self._array(node.children[0]).at(column, row)
            outer, self.element = self.element, Element(row, column, arrays)
            try:
                return self.boxed(node)
            finally:
                self.element = outer

        return Grid(b, b.const(height), b.const(width), read)

    def _product(self, call: syntax.Node, row: Node, column: Node) -> Node:
        """One element of MMULT. The host answers for matrices that hold anything but numbers."""
        b, frame = self.frame.b, self.frame
        left, right = map(self._array, call.children)
        length, total = self._known_shape(call.children[0])[1], b.variable(b.const(0.0))
        with frame.repeating(length), b.counted(b.const(length)) as step:
            boxes = left.at(row, step), right.at(step, column)
            b.doubt(b.negate(b.both(*map(self.coerce.is_number, boxes))))
            b.write(total, b.add(b.read(total), b.mul(*(b.op(Op.AS_REAL, box) for box in boxes))))
        return self.coerce.caught(lambda: b.storable(b.read(total)))

    def run(self, node: syntax.Node, pool: type[Numbers]) -> Run:
        if type(node) is Slots:
            return listed(self.frame, cast(list[Area], list(map(Slot, node.indexes))), pool)
        in_arrays = self.frame.arrays or type(node) is ArrayLiteral or self._is_product(node)
        if type(node) is not Area and in_arrays and self.arrays_in(node):
            return Looped(self.b, self.coerce, self.range(node, True), pool)
        return super().run(node, pool)

    def _is_product(self, node: syntax.Node) -> bool:
        return form_of(node, self.frame.functions) is Form.MMULT

    def _is_matrix_call(self, node: syntax.Node) -> bool:
        return form_of(node, self.frame.functions) in (Form.MMULT, Form.TRANSPOSE)


def _unboxed(box: Node) -> Node:
    return box.args[0] if box.op is Op.AS_WORD and box.args[0].type is Type.REAL else box
