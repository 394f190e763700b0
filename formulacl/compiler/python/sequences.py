"""What a body can loop over and index: tuples, tables, `range`, local lists and generators."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from formulacl.compiler.ir import Local, NotCompilable, Op
from formulacl.compiler.python import prelude
from formulacl.compiler.python.arithmetic import binary
from formulacl.compiler.python.comparisons import ordered
from formulacl.compiler.python.lanes import Lanes
from formulacl.compiler.python.values import (
    Method,
    Number,
    Symbolic,
    Unreachable,
    describe,
    is_known,
    is_number,
    rebuilt,
)

Visit = Callable[[Any], None]

MAX_ROUNDS = 1 << 16  # of one loop; a lane that needs more goes to the host
MAX_LIST = 1025  # of a list whose length is not known; a tree of 1,024 steps fits
UNROLLED = 32  # a loop over a longer tuple of numbers reads it from a table
_LONGEST_SIDE = 1 << 20  # a loop along a range needs no cap
_MAX_KNOWN_LIST = 4096


class Stream(Symbolic):
    """Items that can only be visited in order."""

    description = "generator"

    def __init__(self, each: Callable[[Visit], None], count: Callable[[], Any] | None = None) -> None:
        self._each, self._count = each, count

    def visit(self, lanes: Lanes, visit: Visit) -> None:
        """Build the loop. Lanes that stop running inside it stay stopped."""
        lanes.loops.append(lanes.builder.active)
        lanes.attempt(lambda: self._each(lambda item: lanes.attempt(lambda: visit(item))))
        lanes.loops.pop()

    def length(self) -> Any:
        if self._count is None:
            raise NotCompilable("the length of a generator")
        return self._count()


class Generator(Stream):
    """`run` inlines the generator's body, and calls its argument for each `yield`."""

    def __init__(self, lanes: Lanes, run: Callable[[Visit], None], has_fixed_length: bool) -> None:
        super().__init__(run)
        self.has_fixed_length = has_fixed_length
        self._unused_within: int | None = len(lanes.loops)

    def _use(self, lanes: Lanes) -> None:
        if self._unused_within != len(lanes.loops):
            raise NotCompilable("a generator that is read more than once")
        self._unused_within = None

    def visit(self, lanes: Lanes, visit: Visit) -> None:
        self._use(lanes)
        lanes.attempt(lambda: self._each(lambda item: lanes.attempt(lambda: visit(item))))

    def collect(self, lanes: Lanes) -> tuple[Any, ...]:
        items: list[Any] = []
        self._use(lanes)
        self._each(items.append)
        if not lanes.running:
            raise Unreachable
        return tuple(items)


class Indexed(Stream):
    """`at` takes an index that is known to be inside."""

    description = "sequence"

    def __init__(self, lanes: Lanes, count: Callable[[], Any], at: Callable[[Any], Any]) -> None:
        super().__init__(self._count_up, count)
        self.lanes, self.at = lanes, at

    def _count_up(self, visit: Visit) -> None:
        lanes, builder = self.lanes, self.lanes.builder
        count = lanes.number(self.length())
        if count.high > _LONGEST_SIDE:
            lanes.defer(builder.lt(MAX_ROUNDS, count.node))
        last = max(count.high - 1, 0) if count.high <= _LONGEST_SIDE else MAX_ROUNDS
        builder.repeat(
            lambda index: builder.lt(index, lanes.number(self.length()).node),  # a list may grow meanwhile
            lambda index: lanes.attempt(lambda: visit(self.at(Number(index, int, 0, last)))),
        )

    def item(self, index: Any) -> Any:
        return self.at(self.position(index))

    def position(self, index: Any) -> Number:
        """Python's index, counted from the start. Lanes where it is outside fail."""
        lanes = self.lanes
        position, count, zero = lanes.integer(index), lanes.number(self.length()), lanes.number(0)
        negative = ordered(lanes, Op.LT, position, zero)
        if position.node.uniform and not count.node.uniform and position.high >= 0:
            lanes.defer(negative)  # an index that all lanes share is far quicker, and this case is rare
        elif negative is not lanes.builder.false:
            position = lanes.merge(negative, binary(lanes, ast.Add, position, count), position)
            lanes.require(ordered(lanes, Op.LE, zero, position), IndexError)
        lanes.require(ordered(lanes, Op.LT, position, count), IndexError)
        return Number(position.node, int, 0, count.high - 1)


class LocalList(Indexed):
    """A list of numbers in each lane."""

    description, python_type = "list", list

    def __init__(self, lanes: Lanes, count: Any, growing: bool = False) -> None:
        builder, size = lanes.builder, lanes.number(count)
        known = size.high <= _MAX_KNOWN_LIST and not growing
        self._local = Local(max(int(size.high), 1) if known else MAX_LIST)
        lanes.defer(ordered(lanes, Op.LT, lanes.number(self._local.size), size))
        self._size = Number(size.node, int, max(size.low, 0), min(size.high, self._local.size))
        self._grown = builder.variable(size.node) if growing else None
        super().__init__(lanes, self._current_size, self._element)

    @classmethod
    def filled(cls, lanes: Lanes, source: Stream, growing: bool = False) -> LocalList:
        if not isinstance(source, Indexed):
            result = cls(lanes, 0, growing=True)
            source.visit(lanes, result._append)
            return result
        result, at = cls(lanes, source.length(), growing), source.at
        Indexed(lanes, result.length, lambda index: index).visit(
            lanes, lambda index: result._put(index, at(index))
        )
        return result

    def _current_size(self) -> Number:
        return Number(self.lanes.builder.read(self._grown), int, 0, MAX_LIST) if self._grown else self._size

    def _element(self, index: Any) -> Number:
        return Number(self.lanes.builder.element(self._local, self.lanes.number(index).node), None)

    def _put(self, index: Number, value: Any) -> None:
        lanes, value = self.lanes, self.lanes.narrowed(value)
        if not is_number(value):
            raise NotCompilable(f"a list that holds a {describe(value)}")
        arguments = lanes.builder.active, index.node, lanes.number(value).node
        lanes.builder.set_element(self._local, *arguments)

    def store(self, index: Any, value: Any) -> None:
        self._put(self.position(index), value)

    def _append(self, value: Any) -> None:
        builder, size = self.lanes.builder, self._current_size()
        assert self._grown
        self.lanes.defer(builder.le(MAX_LIST, size.node))
        self._put(size, value)
        builder.write(self._grown, builder.add(size.node, 1), builder.active)

    def attribute(self, name: str) -> Any:
        return Method(self._append) if name == "append" and self._grown else super().attribute(name)


def members(value: Any) -> Sequence[Any] | None:
    """The items of a sequence whose length is known."""
    if isinstance(value, np.ndarray):
        return tuple(value.tolist())
    return value if isinstance(value, tuple | list | range | str) else None


def _picked(lanes: Lanes, items: Sequence[Any], index: Any) -> Any:
    if is_known(index):
        return items[index]
    if all(is_number(item) and is_known(item) for item in items):
        kinds = {int if isinstance(item, int) else float for item in items}
        entries = tuple(map(float, items))
        node = lanes.builder.table(entries, index.node)
        bounds = (min(entries), max(entries)) if all(map(math.isfinite, entries)) else ()
        return Number(node, kinds.pop() if len(kinds) == 1 else None, *bounds)
    if all(isinstance(item, tuple | list) and len(item) == len(items[0]) for item in items):
        fields = [_picked(lanes, column, index) for column in zip(*items, strict=True)]
        return rebuilt(items[0], fields) if isinstance(items[0], tuple) else tuple(fields)
    result = items[0]
    for position in range(1, len(items)):
        result = lanes.merge(lanes.builder.eq(index.node, position), items[position], result)
    return result


def stream(lanes: Lanes, value: Any) -> Stream:
    if isinstance(value, Stream):
        return value
    if isinstance(value, range):
        return counting(lanes, value.start, value.stop, value.step)
    items = members(value)
    if items is None:
        raise NotCompilable(f"the items of a {describe(value)}")
    return Indexed(lanes, lambda: len(items), lambda index: _picked(lanes, items or (0,), index))


def indexed(lanes: Lanes, value: Any) -> Indexed:
    items = stream(lanes, value)
    if not isinstance(items, Indexed):
        raise NotCompilable(f"an index into a {items.description}")
    return items


def counting(lanes: Lanes, *bounds: Any) -> Indexed:
    """Python's `range`."""
    builder = lanes.builder
    start, stop, step = map(lanes.integer, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    lanes.fail(builder.eq(step.node, 0.0), ValueError)
    from_zero = start.node.constant == 0
    span = stop if from_zero else binary(lanes, ast.Sub, stop, start)
    if step.node.constant != 1:
        span = lanes.call(math.ceil, binary(lanes, ast.Div, span, step))
    count = lanes.call(max, span, 0)
    low = start.low if step.low > 0 else stop.low + 1 if step.high < 0 else -math.inf
    high = stop.high - 1 if step.low > 0 else start.high if step.high < 0 else math.inf

    def at(index: Any) -> Number:
        value = binary(lanes, ast.Mult, index, step)
        value = value if from_zero else binary(lanes, ast.Add, start, value)
        return Number(value.node, int, max(value.low, low), min(value.high, high))

    return Indexed(lanes, lambda: count, at)


def sliced(lanes: Lanes, value: Any, start: Any, stop: Any, step: Any) -> Any:
    if is_known((start, stop, step)) and members(value) is not None:
        return value[start:stop:step]
    if step is not None or getattr(value, "python_type", list) not in (list, None):
        raise NotCompilable(f"this slice of a {describe(value)}")
    items = indexed(lanes, value)
    first, count = lanes.call(prelude.slice_extent, start, stop, items.length())
    part = Indexed(lanes, lambda: count, lambda index: items.at(binary(lanes, ast.Add, first, index)))
    return LocalList.filled(lanes, part) if isinstance(items, LocalList) else part
