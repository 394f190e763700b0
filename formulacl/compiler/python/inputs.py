"""Ranges, pooled numbers and the context, as a body sees them."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.python import prelude
from formulacl.compiler.python.arithmetic import binary
from formulacl.compiler.python.comparisons import ordered
from formulacl.compiler.python.lanes import Lanes
from formulacl.compiler.python.sequences import Indexed, Stream
from formulacl.compiler.python.values import Box, Method, Number, Symbolic, is_number
from formulacl.compiler.symbolic import StandIn, SymbolicContext, SymbolicNumbers, SymbolicRange
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Range
from formulacl.sheet.address import COLUMNS, ROWS
from formulacl.sheet.book import Settings
from formulacl.sheet.values import LARGEST


def _count(node: Expr, most: int) -> Any:
    return int(node.constant) if node.constant is not None else Number(node, int, 0, most)


class RangeValue(Indexed):
    description, python_type = "Range", Range

    def __init__(self, lanes: Lanes, cells: SymbolicRange) -> None:
        self.cells = cells
        self._shape = _count(cells.height, ROWS), _count(cells.width, COLUMNS)
        super().__init__(lanes, lambda: binary(lanes, ast.Mult, *self._shape), self._in_row_order)
        self._each = lambda visit: cells.each(lambda box: visit(Box(box)))

    def _cell(self, row: Any, column: Any) -> Box:
        return Box(self.cells.at(self.lanes.number(row).node, self.lanes.number(column).node))

    def _in_row_order(self, index: Any) -> Box:
        width = self._shape[1]
        return self._cell(index, 0) if width == 1 else self._cell(*self.lanes.call(divmod, index, width))

    def item(self, index: Any) -> Box:
        lanes = self.lanes
        if not isinstance(index, tuple):
            is_line = (lanes.builder.eq(size, 1.0) for size in (self.cells.height, self.cells.width))
            lanes.require(lanes.builder.either(*is_line), IndexError)
            return self._in_row_order(self.position(index))
        if len(index) != 2:
            raise NotCompilable("an index into a Range that is not [row, column]")
        for position, size in zip(map(lanes.integer, index), map(lanes.number, self._shape), strict=True):
            inside = ordered(lanes, Op.LE, lanes.number(0), position), ordered(lanes, Op.LT, position, size)
            lanes.require(lanes.builder.both(*inside), IndexError)
        return self._cell(*index)

    def _numbers(self) -> Stream:
        lanes = self.lanes
        count = lanes.call(prelude.count_numbers, self)
        numbers = Stream(
            lambda visit: lanes.call(prelude.numbers_in, self).visit(lanes, visit),
            lambda: lanes.call(int, count),
        )
        numbers.description, numbers.python_type = "list", list
        return numbers

    def attribute(self, name: str) -> Any:
        if name in ("shape", "used_shape"):
            return self._shape
        if name == "areas":
            return (self,)
        if name == "fill":
            return None
        return Method(self._numbers) if name == "numbers" else super().attribute(name)


class NumbersValue(Stream):
    description, python_type = "pool of numbers", Numbers

    def __init__(self, numbers: SymbolicNumbers) -> None:
        super().__init__(
            lambda visit: numbers.each(lambda node: visit(Number(node, float, -LARGEST, LARGEST))),
            lambda: _count(numbers.count(), ROWS * COLUMNS),
        )
        self._numbers = numbers

    def attribute(self, name: str) -> Any:
        if name in ("total", "last", "least", "greatest", "squared_deviations", "squares", "product"):
            return Method(lambda: Number(getattr(self._numbers, name)(), float))
        return super().attribute(name)


class Answering(Symbolic):
    description = "long range"

    def __init__(self, stand_in: StandIn) -> None:
        self.answers = stand_in.answers

    def answer(self, lanes: Lanes, helper: Any, others: Sequence[Any]) -> Any:
        found = self.answers[helper](*(lanes.number(x).node if is_number(x) else x for x in others))
        if isinstance(found, StandIn):
            return Answering(found)
        if isinstance(found, Expr):
            return Number(found, float)
        return getattr(found, "_make", tuple)(Number(node, float) for node in found)


class ContextValue(Symbolic):
    description = "Context"

    def __init__(self, context: SymbolicContext) -> None:
        self._context = context

    def attribute(self, name: str) -> Any:
        if name == "date1904":
            return self._context.date1904
        if name == "settings":  # a kernel reads no text itself, so the locale is nothing to it
            return Settings(self._context.date1904)
        if name == "now":
            return Number(self._context.now(), float, -LARGEST, LARGEST)
        if name in ("row", "column"):
            return _count(getattr(self._context, name)(), ROWS)
        if name == "random":
            return Method(lambda: Number(self._context.random(), float, 0, 1))
        return super().attribute(name)
