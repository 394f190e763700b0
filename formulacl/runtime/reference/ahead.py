"""Answers a selection for the rows that follow the current cell, as if its formula filled them all."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from formulacl.compiler.formulas.feeds import Unsuitable, one_value
from formulacl.compiler.queries.arguments import padded
from formulacl.compiler.queries.pairs import elements_of
from formulacl.compiler.queries.questions import PICKING, question
from formulacl.formula.nodes import OMITTED, Area, Call, Node, walk
from formulacl.formula.reads import covered, wraps
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.ranges import Reference
from formulacl.plan.steps import extent, with_extent
from formulacl.runtime.reference.operands import Closure
from formulacl.sheet.address import Rect
from formulacl.sheet.sheet import NoValue, Sheet
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, PENDING, UNKNOWN, Boxes, CellError, Value, error_box

T = TypeVar("T")
Answer = tuple[tuple[int, int], Sequence[Value], Value]  # a cell, its inputs and its result


class Ahead:
    """A `Strip` whose nodes the evaluator calculates."""

    rect: Rect

    def __init__(
        self,
        context: Context,
        functions: Mapping[str, Function],
        operand: Callable[[Node, bool], Closure],
        arrays: bool,
        down: bool,
    ) -> None:
        self._context, self.functions, self._compile, self.arrays = context, functions, operand, arrays
        self.book, self.down, self._remembered = context.book, down, dict[Hashable, Any]()

    def answers(self, call: Call, inputs: Sequence[Area], lines: int, read: bool) -> list[Answer]:
        """For up to so many lines. `read` says that a lookup may give a value in place of its cell."""
        context, asked = self._context, question(call, self.functions, self.down, self.arrays)
        if asked is None or (asked.call is not call and not read):
            return []
        self._sheet, place, draws = context.sheet, (context.row, context.column, context.shape), context.draws
        intersections = context.intersections
        try:
            self._cover(Rect.cell(*place[:2]), call, inputs, lines)
            results = elements_of(self, asked.reducer, asked.keyed).answers()
            results = results if asked.call is call else self._picked(call, results)
        except (Unsuitable, NoValue):
            return []
        finally:
            context.move(self._sheet, *place)
            context.draws, context.intersections = draws, intersections
        lanes, unbox = np.flatnonzero(results != PENDING), self.book.strings.unbox_all
        rows = np.array([self.boxes(cell)[lanes] for cell in inputs], np.int64).reshape(
            len(inputs), len(lanes)
        )
        return list(zip(map(self._cell, lanes.tolist()), unbox(rows.T), unbox(results[lanes]), strict=True))

    def cover_own_cell(self) -> None:
        self._sheet, self.rect = self._context.sheet, Rect.cell(self._context.row, self._context.column)

    def result(self, lookup: Call, position: int) -> Value:
        """Of a lookup in the own cell, from the box of the position that it has found."""
        if self.functions[lookup.name].form not in PICKING:
            return self.book.strings.unbox(position)
        return self.book.strings.unbox(self._picked(lookup, np.array([position])).item())

    def _cover(self, cell: Rect, call: Call, inputs: Sequence[Area], lines: int) -> None:
        """It ends before the first input that has no value yet."""
        start, sheet = extent(cell, self.down)[0], self._sheet
        stop = min(start + lines, sheet.used_rows if self.down else sheet.used_columns)
        self.rect = with_extent(cell, self.down, start, max(stop, start + 1))
        if any(type(node) is Area and wraps(node.corners, self.rect) for node in walk(call)):
            raise Unsuitable
        for area in inputs:
            if len(missing := np.flatnonzero(self.boxes(area) >= UNKNOWN)):
                self.rect = with_extent(cell, self.down, start, start + int(missing[0]))

    def _picked(self, call: Call, numbers: Boxes) -> Boxes:
        """The results of a lookup, from their positions."""
        results, fallback = padded(call, 4)[2:4]
        assert type(results) is Area
        sheet, whole = self.covered(results)
        if not results.corners.along(self.down).is_fixed:
            raise Unsuitable
        cells = np.append(Reference(self.book, sheet, whole).boxes().ravel(), BLANK)
        found = cells.take(
            np.where(numbers < BLANK, numbers.view(np.float64), 0).astype(np.intp) - 1, mode="clip"
        )
        missing = error_box(CellError.NA) if fallback == OMITTED else self.boxes(fallback)
        return np.where(numbers >= ERROR, numbers, np.where(numbers == LOGICAL, missing, found))

    def _cell(self, lane: int) -> tuple[int, int]:
        top, left, _, _ = self.rect
        return (top + lane, left) if self.down else (top, left + lane)

    def _evaluated(self, node: Node, lanes: Sequence[int]) -> list[Any]:
        context, closure, results = self._context, self._compile(node, self.arrays), []
        before = context.intersections
        for lane in lanes:
            context.move(self._sheet, *self._cell(lane))
            results.append(closure())
        if context.intersections != before:
            raise Unsuitable
        return results

    def covered(self, area: Area) -> tuple[Sheet, Rect]:
        return self.book.sheets[area.sheet], covered(area.corners, self.rect)

    def operand(self, node: Node) -> Any:
        return self._evaluated(node, [0])[0]

    def boxes(self, node: Node) -> Boxes:
        if type(node) is Area and node.corners.is_cell:
            sheet, rect = self.covered(node)
            return np.broadcast_to(sheet.read(rect).ravel(), self.rect.size)
        return self.book.strings.box_all(map(one_value, self._evaluated(node, range(self.rect.size))))

    def remember(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = build()
        return cast(T, self._remembered[key])
