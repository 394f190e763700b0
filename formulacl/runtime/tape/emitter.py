"""Turns a resolved syntax tree into code for one cell, which native/evaluator.hpp runs.

It follows the reference evaluator node for node. A register holds a value, errors included, or a reference
or an array. An instruction is an operation, the register of its result, three more and an attribute:

    ADD ... AT_LEAST a b    an operator, item by item over ranges
    CELL, AREA, CONSTANT    an operand of the instance: its value in line with the cell, a reference, a box
    POOLED_CELL             a cell's number, or else a reference to it
    ARRAY                   b rows of c constants
    INTERSECT, DEREFERENCE  as `intersected` and `dereferenced`
    ONLY a                  its one value, or else #SPILL!
    FIRST, COPY, SPAN       a reference's first cell, its values as an array, and the operator `:`
    DECIDE_BY_... a         which argument of a branching function is wanted: one, or all over an array
    SKIP a b                jump unless the decision is for position b
    PICK a b c              the argument decided on, of the b from a, or else the function over all of them
    CALL a b                a function of the b arguments from a
    CALL_IF_UNSURE a b c    the same unless c has the answer, from so many instructions before it
    WATCH a                 remember a calculated reference as a precedent

forms.py has the rest.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import cast

from formulacl.formula.nodes import Area, ArrayLiteral, BoundName, Call, Literal, Node, Operation, walk
from formulacl.functions.core.declaration import MAX_ARGUMENTS, SCALARS, STRICT, Function, Takes
from formulacl.functions.core.traits import POSITIONS, Form
from formulacl.native.machine import MISSING
from formulacl.plan.intersection import taken
from formulacl.records import NamedTuple
from formulacl.runtime.reference.operands import Mode
from formulacl.runtime.tape import forms
from formulacl.runtime.tape.callees import Callees
from formulacl.runtime.tape.operations import Opcode
from formulacl.sheet.values import ERROR, CellError

_OPERATORS = {
    "+": Opcode.ADD,
    "-": Opcode.SUBTRACT,
    "*": Opcode.MULTIPLY,
    "/": Opcode.DIVIDE,
    "^": Opcode.POWER,
    "=": Opcode.EQUAL,
    "<>": Opcode.UNEQUAL,
    "<": Opcode.LESS,
    "<=": Opcode.AT_MOST,
    ">": Opcode.GREATER,
    ">=": Opcode.AT_LEAST,
}
_LAST = {"+": Opcode.LAST_ADD, "-": Opcode.LAST_SUBTRACT}
_UNARY = {"-": (Opcode.MULTIPLY, Literal(-1.0)), "%": (Opcode.DIVIDE, Literal(100.0))}
_TRUE, _FALSE, _NA = Literal(True), Literal(False), Literal(CellError.NA)
_MOST_REGISTERS = 1 << 14
_WORDS = 6  # of an instruction
_CALLEE_BITS = 20


class NotOnTape(Exception):
    """The message says what keeps a formula in Python."""


class Use(enum.IntEnum):
    """Of an operand, as `Operand::Flag` in native/operands.hpp."""

    WHOLE = 0
    INTERSECTED = 32
    TALLIED = 64


class Code(NamedTuple):
    words: list[int]
    registers: int
    operands: list[tuple[Area | Literal | int, Use]]  # an integer is a box
    reads_too_much: bool  # it calculates an argument that the function may not ask for


def emit(tree: Node, plain: bool, callees: Callees) -> Code:
    """Of a plain formula, or else of an array formula."""
    emitter = Emitter(callees)
    outermost = callees.functions.get(tree.name) if type(tree) is Call and len(tree.arguments) == 1 else None
    if not plain and outermost and outermost.parameters and outermost.parameters[0].takes is Takes.VALUE:
        raise NotOnTape(f"{outermost.name} sees the cells past the end of its array")
    try:
        emitter.root(tree, Mode.PLAIN if plain else Mode.ARRAY, 0)
    except RecursionError:
        raise NotOnTape("it is nested too deep") from None
    if emitter.highest >= _MOST_REGISTERS:
        raise NotOnTape("it holds too many values at once")
    if plain and not emitter.is_read(tree):  # of an array, the cell takes the first item
        emitter.add(Opcode.INTERSECT, 0, 0)
    emitter.add(Opcode.END, 0, 0)
    return Code(emitter.words, emitter.highest + 1, emitter.operands, emitter.reads_too_much)


class Emitter:
    """Each method leaves its result in the register `to`, and may use those above it."""

    def __init__(self, callees: Callees) -> None:
        self.callees, self.functions = callees, callees.functions
        self.words: list[int] = []
        self.operands: list[tuple[Area | Literal | int, Use]] = []
        self.highest = 0
        self.reads_too_much = False
        self._variables: dict[str, int] = {}

    def add(self, op: Opcode, to: int, a: int = 0, b: int = 0, c: int = 0, attribute: int = 0) -> None:
        self.words += (op, to, a, b, c, attribute)
        if to > self.highest:
            self.highest = to

    def load(self, op: Opcode, to: int, operand: Area | Literal | int, use: Use = Use.WHOLE) -> None:
        self.add(op, to, attribute=len(self.operands))
        self.operands.append((operand, use))

    def root(self, tree: Node, mode: Mode, to: int) -> None:
        if type(tree) is Operation and len(tree.operands) == 2 and tree.operator in _LAST:
            self._binary(tree, mode, to, _LAST[tree.operator])
        elif type(tree) is Area:
            self.value(tree, mode, to)
        else:
            self.operand(tree, mode, to, read=True, scalar=mode is Mode.PLAIN)

    def value(self, node: Node, mode: Mode, to: int) -> None:
        """A value, or a range of several cells."""
        if type(node) is Area:
            if node.corners.is_cell:
                return self.load(Opcode.CELL, to, node)
            if mode is Mode.PLAIN:
                return self.load(Opcode.CELL, to, node, Use.INTERSECTED)
        elif type(node) is Literal:
            return self.load(Opcode.CONSTANT, to, node)
        elif type(node) is Operation:
            if len(node.operands) == 1 and node.operator not in (",", "{}"):
                return self._unary(node, mode, to)
            if node.operator in _OPERATORS:
                return self._binary(node, mode, to, _OPERATORS[node.operator])
            if node.operator == "&":
                return self._join(node, mode, to)
        self.operand(node, mode, to, read=True, scalar=mode is Mode.PLAIN)
        if not self.is_read(node):
            self.add(Opcode.INTERSECT if mode is Mode.PLAIN else Opcode.DEREFERENCE, to, to)
        return None

    def is_read(self, node: Node) -> bool:
        """Whether it surely gives no reference, and no array of one item."""
        if type(node) is Operation:
            return len(node.operands) == 2 and (node.operator in _OPERATORS or node.operator == "&")
        function = self.functions[node.name] if type(node) is Call else None
        return function is not None and function.builtin and function.gives_value

    def operand(self, node: Node, mode: Mode, to: int, read: bool = False, scalar: bool = False) -> None:
        """`read` says that a single cell's value will do for it, and `scalar` that it will be intersected."""
        if type(node) is Area:
            op = Opcode.CELL if scalar or (read and node.corners.is_cell) else Opcode.AREA
            self.load(op, to, node, Use.INTERSECTED if scalar else Use.WHOLE)
        elif type(node) is Call:
            self._call(node, mode, to, read, scalar)
        elif type(node) is Literal:
            self.load(Opcode.CONSTANT, to, node)
        elif type(node) is Operation:
            self._operation(node, mode, to, scalar)
        elif type(node) is BoundName and node.name in self._variables:
            self.add(Opcode.MOVE, to, self._variables[node.name])
        elif type(node) is ArrayLiteral:
            self.add(Opcode.ARRAY, to, 0, len(node.rows), len(node.rows[0]), len(self.operands))
            self.operands += [(item, Use.WHOLE) for row in node.rows for item in row]
        else:
            raise NotOnTape("it uses a LAMBDA")

    def _operation(self, node: Operation, mode: Mode, to: int, scalar: bool) -> None:
        symbol, first = node.operator, node.operands[0]
        if symbol == "()":
            self.operand(first, mode, to, scalar=scalar)
        elif symbol == "{}":
            self.operand(first, Mode.ARRAY, to)
        elif symbol == ":":
            self.operand(first, mode, to)
            self.operand(node.operands[1], mode, to + 1)
            self.add(Opcode.SPAN, to, to, to + 1)
            self.add(Opcode.WATCH, to, to)
        elif symbol in (" ", ","):
            raise NotOnTape("it takes a union or an intersection of references")
        else:
            self.value(node, mode, to)
            if symbol == "+" and len(node.operands) == 1:
                self.add(Opcode.COPY, to, to)

    def _unary(self, node: Operation, mode: Mode, to: int) -> None:
        symbol, (inner,) = node.operator, node.operands
        if symbol in ("{1}", "{#}"):
            self.root(inner, Mode.ARRAY, to)
            self.add(Opcode.FIRST if symbol == "{1}" else Opcode.ONLY, to, to, attribute=1)
            return
        self.value(inner, mode, to)
        if symbol in _UNARY:
            op, factor = _UNARY[symbol]
            self.load(Opcode.CONSTANT, to + 1, factor)
            self.add(op, to, to, to + 1)

    def _binary(self, node: Operation, mode: Mode, to: int, op: Opcode) -> None:
        """A loop, since a chain can be thousands long."""
        left, right = node.operands
        steps = [(op, right)]
        while type(left) is Operation and left.operator in _OPERATORS and len(left.operands) == 2:
            steps.append((_OPERATORS[left.operator], left.operands[1]))
            left = left.operands[0]
        self.value(left, mode, to)
        for op, right in reversed(steps):
            self.value(right, mode, to + 1)
            self.add(op, to, to, to + 1)

    def _join(self, node: Node, mode: Mode, to: int) -> None:
        pieces = []
        while type(node) is Operation and node.operator == "&":
            node, right = node.operands
            pieces.append(right)
        self.value(node, mode, to)
        while pieces:
            count = min(len(pieces), MAX_ARGUMENTS - 1) + 1
            for place in range(1, count):
                self.value(pieces.pop(), mode, to + place)
            self.add(Opcode.CALL, to, to, count, attribute=self.callees.joining(count))

    def _call(self, node: Call, mode: Mode, to: int, read: bool, scalar: bool) -> None:
        function = self.functions[node.name]
        arguments = _without_unions(function, node.arguments)
        if function.vectorized:
            raise NotOnTape(f"{function.name} is vectorized, so it is called with whole columns")
        if function.branches:
            return self._branching(function, arguments, mode, to, read, scalar)
        if function.form is Form.LET:
            return self._let(arguments, to)
        if function.form is Form.ISOMITTED:
            raise NotOnTape("it uses a LAMBDA")
        if function.first_cell:
            self.operand(arguments[0], mode, to)
            self.add(Opcode.FIRST, to, to)
            return self.call(function, arguments, to)
        for position, argument in enumerate(arguments):
            takes = taken(function, position, argument, self.functions)
            if takes is Takes.POOLED and type(argument) is Area:
                op = Opcode.POOLED_CELL if argument.corners.is_cell else Opcode.AREA
                self.load(
                    op, to + position, argument, Use.TALLIED if function.form is Form.FOLD else Use.WHOLE
                )
            else:
                self._argument(argument, takes, mode, to + position)
        start = len(self.words)
        if answer := forms.quick_answer(self, function, to, len(arguments), mode):
            back, callee = (len(self.words) - start) // _WORDS, self.callees.find(function, arguments)
            self.add(Opcode.CALL_IF_UNSURE, to, to, len(arguments), answer, back << _CALLEE_BITS | callee)
        else:
            self.call(function, arguments, to)
        if mode is Mode.PLAIN and function.form in POSITIONS:
            self.add(Opcode.FIRST, to, to, attribute=1)
        if function.dynamic:
            self.add(Opcode.WATCH, to, to)
        return None

    def call(self, function: Function, arguments: Sequence[Node], to: int) -> None:
        self.add(Opcode.CALL, to, to, len(arguments), attribute=self.callees.find(function, arguments))

    def _argument(self, node: Node, takes: Takes, mode: Mode, to: int) -> None:
        if type(node) is Literal and node.value is None:
            self.load(Opcode.CONSTANT, to, MISSING)
        elif takes is Takes.LAMBDA:
            raise NotOnTape("it uses a LAMBDA")
        elif takes is Takes.LAZY:
            if any(type(each) is Call and self.functions[each.name].draws for each in walk(node)):
                raise NotOnTape("it draws a random number only if that is needed")
            self.reads_too_much |= type(node) not in (Literal, Area)
            self.operand(node, mode, to)
        elif type(node) is BoundName:
            self.operand(node, mode, to)
        elif takes in SCALARS and (takes not in STRICT or (type(node) is Area and node.corners.is_cell)):
            self.value(node, mode, to)
        else:
            self.operand(node, Mode.FORCED if takes is Takes.MATRIX and mode is Mode.PLAIN else mode, to)

    def _branching(
        self, function: Function, arguments: Sequence[Node], mode: Mode, to: int, read: bool, scalar: bool
    ) -> None:
        form = function.form
        if form in (Form.IFS, Form.SWITCH):
            return self._cases(function, arguments, mode, to, read, scalar)
        if form is Form.IF:
            arguments, decide, attribute = (*arguments, _FALSE)[:3], Opcode.DECIDE_BY_TRUTH, 0
        elif form is Form.CHOOSE:
            decide, attribute = Opcode.DECIDE_BY_NUMBER, len(arguments)
        elif form in (Form.IFERROR, Form.IFNA):
            decide, attribute = Opcode.DECIDE_BY_ERROR, forms.catching(form is Form.IFNA, over_arrays=True)
        else:
            raise NotOnTape(f"{function.name} calculates only some of its arguments")
        mode, count = Mode.PLAIN if mode is Mode.FORCED else mode, len(arguments)
        self.value(arguments[0], mode, to + 1)
        self.add(decide, to, to + 1, attribute=attribute)
        for position in range(1, count):
            skip = self.skip_unless(to, position)
            self._branch(arguments[position], mode, to + 1 + position, read, scalar)
            self.land(skip)
        return self.add(Opcode.PICK, to, to + 1, count, to, self.callees.find(function, [_TRUE] * count))

    def _branch(self, node: Node, mode: Mode, to: int, read: bool, scalar: bool) -> None:
        """Where one value is wanted, it is intersected even if the choice is made over an array."""
        self.operand(node, mode, to, read, scalar)
        is_choice = type(node) is Call and self.functions[node.name].branches
        if scalar and node.children and not (is_choice or self.is_read(node)):
            self.add(Opcode.INTERSECT, to, to)

    def _cases(
        self, function: Function, arguments: Sequence[Node], mode: Mode, to: int, read: bool, scalar: bool
    ) -> None:
        """As a nest of IFs. Over an array it is left to Python."""
        switches = function.form is Form.SWITCH
        if switches:
            self.value(arguments[0], mode, to)
        rest, here, opened = arguments[switches:], to + switches, []
        for test, result in zip(rest[::2], rest[1::2], strict=False):
            if switches:
                self.add(Opcode.MOVE, here + 1, to)
                for place, node in enumerate((test, _TRUE, _FALSE), 2):
                    self.value(node, mode, here + place)
                self.call(function, [_TRUE] * 4, here + 1)
            else:
                self.value(test, mode, here + 1)
            self.add(Opcode.DECIDE_BY_TRUTH, here, here + 1)
            skip = self.skip_unless(here, 1)
            self.operand(result, mode, here + 2, read, scalar)
            self.land(skip)
            opened.append((here, self.skip_unless(here, 2)))
            here += 3
        self.operand(rest[-1] if len(rest) % 2 else _NA, mode, here, read, scalar)
        for here, skip in reversed(opened):
            self.land(skip)
            self.add(Opcode.PICK, here, here + 1, 3, here, -1)
        self.add(Opcode.MOVE, to, to + switches)

    def skip_unless(self, decision: int, position: int) -> int:
        self.add(Opcode.SKIP, 0, decision, position)
        return len(self.words) - 1

    def land(self, skip: int) -> None:
        self.words[skip] = len(self.words) // _WORDS

    def _let(self, arguments: Sequence[Node], to: int) -> None:
        *pairs, result = arguments
        if len(pairs) % 2 or any(type(name) is not BoundName for name in pairs[::2]):
            return self.load(Opcode.CONSTANT, to, ERROR + CellError.VALUE.code)
        outer, here = self._variables, to
        for name, value in zip(pairs[::2], pairs[1::2], strict=True):
            self.operand(value, Mode.ARRAY, here)
            self._variables, here = {**self._variables, cast(BoundName, name).name: here}, here + 1
        self.operand(result, Mode.ARRAY, here)
        self._variables = outer
        return self.add(Opcode.MOVE, to, here)


def _without_unions(function: Function, arguments: Sequence[Node]) -> Sequence[Node]:
    """A pool takes the areas of a union, such as a 3-D reference, as it takes so many arguments."""
    flat: list[Node] = []
    for position, node in enumerate(arguments):
        is_union = type(node) is Operation and node.operator == ","
        if is_union and function.parameter_at(position).takes is Takes.POOLED:
            if any(type(each) is not Area for each in node.children):
                return arguments
            flat += node.children
        else:
            flat.append(node)
    return flat if len(flat) <= MAX_ARGUMENTS else arguments
