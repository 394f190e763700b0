"""What formulas have in common is calculated once, however they are grouped.

A call on long ranges is remembered by the values of its moving cells, for as long as the ranges stay the
same. So is each part of an array that stands still, such as the joined keys `A:A&B:B`, and with it the
indexes that lookups make of it. A selection that is asked often is answered for many rows ahead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from formulacl.compiler.formulas.movement import moves
from formulacl.compiler.formulas.rewriting import lifted_operands, reads_only_its_arguments
from formulacl.formula.nodes import Area, BoundName, Call, Node, Operation, walk
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import SCALARS, Function, Takes
from formulacl.functions.core.ranges import Range, Reference
from formulacl.functions.core.traits import Form
from formulacl.runtime.reference.operands import VALUE_TYPES, Closure, Mode, Standing, dereferenced
from formulacl.runtime.reference.references import cell_reader
from formulacl.runtime.reference.scopes import Scopes
from formulacl.sheet.sheet import NoValue

_LONG = 256  # cells
_LARGEST_TREE = 200
_MOST_TREES = 4_096
_PATIENCE = 8  # calculations in full, which cost about as much as answering ahead
_FIRST_LINES = 4_096
_NOT_ARRAYS = SCALARS | {Takes.LAZY, Takes.LAMBDA, Takes.OPERAND}
_SEARCHING = (Form.MATCH, Form.VLOOKUP, Form.HLOOKUP)  # their operand is a table


class _Memory:
    """What is known while some ranges stay the same."""

    def __init__(self) -> None:
        self.state: list[object] = []
        self.answers: dict[Hashable, Any] = {}
        self.misses = 0
        self.due = _PATIENCE  # the miss at which to answer ahead
        self.lines = _FIRST_LINES
        self.follow: Closure | None = None  # answers as the sliding ranges change


@functools.lru_cache(_MOST_TREES)
def _size(area: Area) -> tuple[int, int]:
    """A side with one moving end counts as long."""
    return area.corners.along(True).length or _LONG + 1, area.corners.along(False).length or _LONG + 1


def _long_ranges(tree: Node) -> list[Area]:
    return [node for node in walk(tree) if type(node) is Area and (size := _size(node))[0] * size[1] > _LONG]


class Repeats:
    """`operand` compiles a node, as the evaluator's own method does."""

    def __init__(
        self,
        context: Context,
        scopes: Scopes,
        functions: Mapping[str, Function],
        operand: Callable[[Node, bool], Closure],
    ) -> None:
        self._context, self._scopes, self._functions, self._operand = context, scopes, functions, operand
        self._closures: dict[Hashable, Closure] = {}

    def call(self, call: Call, mode: Mode, read: bool, compile_call: Callable[[Call], Closure]) -> Closure:
        function = self._functions[call.name]
        others = _NOT_ARRAYS - {Takes.OPERAND} if function.form in _SEARCHING else _NOT_ARRAYS
        arrays = {
            place: ranges
            for place, node in enumerate(call.arguments)
            if function.parameter_at(place).takes not in others and (ranges := _long_ranges(node))
        }
        if not arrays or len(walk(call)) > _LARGEST_TREE:
            return compile_call(call)
        height, width = _size(next(iter(arrays.values()))[0])
        down = height >= width
        if not any(call.arguments[place].children for place in arrays) and moves(call, down, self._functions):
            return compile_call(call)  # a lookup or a criterion, which keeps indexes of its own

        def build() -> Closure:
            marked = (
                self._marked(node, down) if at in arrays else node for at, node in enumerate(call.arguments)
            )
            return compile_call(Call(call.name, tuple(marked)))

        return self._shared(call, mode, read, down, build)

    def standing(self, node: Standing, mode: Mode, compile_part: Callable[[Node], Closure]) -> Closure:
        height, width = _size(_long_ranges(node.part)[0])
        return self._shared(node, mode, False, height >= width, lambda: compile_part(node.part))

    def _marked(self, node: Node, down: bool) -> Node:
        wraps = type(node) is Operation and node.operator in ("()", "{}")
        lifted = node.children if wraps else self._lifted(node)
        if not lifted or not _long_ranges(node):
            return node
        may_refer = type(node) is Call and self._functions[node.name].gives_reference
        if not (
            wraps or may_refer or moves(node, down, self._functions) or BoundName in map(type, walk(node))
        ):
            return Standing(node)
        ids = set(map(id, lifted))
        return node.with_children(
            tuple(self._marked(child, down) if id(child) in ids else child for child in node.children)
        )

    def _lifted(self, node: Node) -> list[Node]:
        function = self._functions.get(node.name) if type(node) is Call else None
        if type(node) is Call and not (function and function.accepts(len(node.arguments))):
            return []
        return lifted_operands(node, self._functions, True)

    def _shared(
        self, node: Node, mode: Mode, read: bool, down: bool, build: Callable[[], Closure]
    ) -> Closure:
        key = node, mode, read
        if key not in self._closures:
            if len(self._closures) > _MOST_TREES:
                self._closures.clear()
            tree = node.part if type(node) is Standing else node
            closure = build()
            if reads_only_its_arguments(tree, self._functions):
                closure = _Remembered(self, tree, mode, read, down, closure).run
            self._closures[key] = closure
        return self._closures[key]


class _Remembered:
    """A question is the values of the moving cells and the variables, and the place if that matters."""

    def __init__(
        self, owner: Repeats, tree: Node, mode: Mode, read: bool, down: bool, calculate: Closure
    ) -> None:
        self._context, self._functions, self._operand = owner._context, owner._functions, owner._operand
        self._tree, self._mode, self._read, self._down, self._calculate = tree, mode, read, down, calculate
        nodes = walk(tree)
        calls = [(self._functions[node.name], node) for node in nodes if type(node) is Call]
        located = [
            call.arguments[at]
            for function, call in calls
            if (at := function.located(call.arguments)) is not None
        ]
        areas = [node for node in nodes if type(node) is Area]
        moving = dict.fromkeys(
            area for area in areas if moves(area, down) and not any(area is each for each in located)
        )
        standing = dict.fromkeys(area for area in areas if not moves(area, down))
        self._standing = sorted(standing, key=_size, reverse=True)
        self._cells = [area for area in moving if area.corners.is_cell]
        self._sliding = [area for area in moving if not area.corners.is_cell]
        self._by_place = bool(self._sliding) or any(
            function.uses_own_cell(len(call.arguments))
            or ((function.positional or function.locates) and moves(call, down, self._functions))
            for function, call in calls
        )
        names = {node.name for node in nodes if type(node) is BoundName}
        self._readers = [cell_reader(cell, self._context) for cell in self._cells]
        self._readers += [owner._scopes.reader(name) for name in names]
        self._positional = any(function.positional for function, _ in calls)
        self._may_select = type(tree) is Call and not names and mode is not Mode.FORCED
        # As of a line and an epoch.
        self._when, self._last, self._markers = (-1, -1), _Memory(), list[object]()

    def _memory(self) -> _Memory:
        context, book = self._context, self._context.book
        row, column, sheets = context.row, context.column, book.sheets
        if (when := (column if self._down else row, book.epoch)) != self._when:
            places = [(sheets[area.sheet], area.corners.at(row, column)) for area in self._standing]
            self._last = book.derived(*places[0], (self, *places[1:]), _Memory) if places else self._last
            # A marker is replaced when its range changes.
            self._when, self._markers = when, [book.derived(*place, "marker", object) for place in places[1:]]
            if self._markers != self._last.state[: len(self._markers)]:
                self._last.follow = None
        memory, state = self._last, self._markers.copy()
        for area in self._sliding:  # answers ahead rest on cells that may not be calculated yet
            columns = (
                sheets[area.sheet].columns_in(area.corners.at(row, column))
                if self._down
                else sheets[area.sheet].columns.items()
            )
            state += [(cells, cells.version) for _, cells in columns]
        if state != memory.state:
            memory.state, memory.answers = state, {}
        return memory

    def run(self) -> Any:
        context = self._context
        try:
            operands = values = [read() for read in self._readers]
            if Reference in map(type, operands) and not self._positional:
                values = [dereferenced(each) if type(each) is Reference else each for each in operands]
        except NoValue:  # the cell may lie in a branch that is not taken
            return self._calculate()
        if not VALUE_TYPES.issuperset(map(type, values)) or (self._by_place and context.shape != (1, 1)):
            return self._calculate()
        memory, question = self._memory(), self._question(values, context.row, context.column)
        if operands is not values:  # a variable that holds a cell, which SUM tells from its value
            question += tuple(map(type, operands))
        if question in memory.answers:
            return memory.answers[question]
        if memory.follow:
            if (answer := memory.follow()) is not NotImplemented:
                return answer
            memory.follow = None
        before, memory.misses = context.intersections, memory.misses + 1
        answer = self._calculate()
        if context.intersections != before:
            return answer
        if self._read and type(answer) is Reference and answer.rect.size == 1:
            answer = answer[0, 0]
        if self._by_place:
            pass  # nothing else asks this
        elif type(answer) in VALUE_TYPES or (
            isinstance(answer, Range) and not question and memory.misses > 1
        ):
            memory.answers[question] = answer
        if self._may_select and memory.misses == memory.due:
            self._answer_ahead(memory)
        return answer

    def _question(self, values: Any, row: int, column: int) -> tuple[Any, ...]:
        """With the types, since Python holds TRUE equal to 1."""
        question = *values, *map(type, values)
        return (*question, self._context.sheet, row, column) if self._by_place else question

    def _answer_ahead(self, memory: _Memory) -> None:
        from formulacl.runtime.reference.ahead import Ahead
        from formulacl.runtime.reference.unseen import following

        assert type(self._tree) is Call
        ahead = Ahead(self._context, self._functions, self._operand, self._mode is Mode.ARRAY, self._down)
        found = ahead.answers(self._tree, self._cells, memory.lines, self._read)
        memory.answers.update((self._question(values, *cell), answer) for cell, values, answer in found)
        if self._sliding and not (found or self._cells):
            memory.follow = following(ahead, self._tree, self._read)
        # Where it helps little, because the ranges keep changing, say, it is tried ever more seldom.
        memory.due, memory.lines = 2 * memory.due, 8 * memory.lines
