"""The arguments of SUM and its kin: one run of numbers for each."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence

from formulacl.compiler.formulas.coercions import Coercions
from formulacl.compiler.formulas.grids import Grid
from formulacl.compiler.ir import Expr, Op, Type, Variable
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.symbolic import SymbolicNumbers, SymbolicRange
from formulacl.functions.core.pooled import BLOCK, Numbers
from formulacl.sheet.values import ERROR, LOGICAL

Visit = Callable[[Expr], None]

# Measures that cannot be put together from those of several runs.
WHOLE_RUN = ("squared_deviations", "squares", "product")
_EMPTY = {"count": 0.0, "total": 0.0, "last": 0.0, "least": math.inf, "greatest": -math.inf}


class Run(ABC):
    @abstractmethod
    def measure(self, name: str) -> Expr:
        """The REALs of _EMPTY, or the WORD "error": the first one, or 0."""

    @abstractmethod
    def each(self, visit: Visit) -> None: ...

    def known(self, name: str) -> Expr | None:
        """One of WHOLE_RUN, if it is to be had without a loop."""
        return None


def counted_as(b: Builder, coerce: Coercions, box: Expr, pool: type[Numbers]) -> tuple[Expr, Expr]:
    """As `Numbers.select`."""
    counts = coerce.is_number(box)
    number = b.select(counts, b.op(Op.AS_REAL, box), 0.0)
    if pool.takes_logicals:
        counts = b.either(counts, coerce.is_logical(box))
        number = b.select(b.eq(box, LOGICAL + 1), 1.0, number)
    if pool.takes_text:
        counts = b.either(counts, coerce.is_text(box))
    if pool.on_error == "count":
        counts = b.either(counts, b.le(ERROR, box))
    return number, counts


def _joined(b: Builder, name: str, before: Expr, item: Expr) -> Expr:
    if before.constant == _EMPTY[name]:
        return item
    if name in ("count", "total"):
        return b.add(before, item)
    return b.select(b.lt(item, before) if name == "least" else b.lt(before, item), item, before)


def _with_item(b: Builder, name: str, before: Expr, number: Expr, counts: Expr) -> Expr:
    if name == "last":
        return b.select(counts, number, before)
    item = number if name == "total" else b.select(counts, 1.0 if name == "count" else number, _EMPTY[name])
    return _joined(b, name, before, item)


class Listed(Run):
    """A few numbers, each with the mask in which it counts. Their errors have been raised."""

    def __init__(self, b: Builder, items: Sequence[tuple[Expr, Expr]]) -> None:
        self._b, self._items = b, items

    def measure(self, name: str) -> Expr:
        b = self._b
        if name == "error":
            return b.word(0)
        found = b.const(_EMPTY[name])
        for item in self._items:
            found = _with_item(b, name, found, *item)
        return found

    def each(self, visit: Visit) -> None:
        for number, counts in self._items:
            with self._b.branch(counts):
                visit(number)


class Looped(Run):
    """A range that is gone through cell by cell. One loop takes all measures, and dead code drops out."""

    def __init__(
        self, b: Builder, coerce: Coercions, cells: SymbolicRange, pool: type[Numbers], key: Hashable = None
    ) -> None:
        """With a key, functions of the same range share the loop."""
        self._b, self._coerce, self._cells, self._pool = b, coerce, cells, pool
        self._key = self if key is None else (key, pool.__name__)

    def measure(self, name: str) -> Expr:
        return self._b.once(self._key, self._measures)[name]

    def _start(self) -> tuple[SymbolicRange, Callable[[Expr], Variable]]:
        """The cells to go through, and what makes the variables that measure them."""
        return self._cells, self._b.variable

    def _measures(self) -> dict[str, Expr]:
        b, (cells, begun) = self._b, self._start()
        variables = {name: begun(b.const(empty)) for name, empty in _EMPTY.items()}
        error, blocks, filled = begun(b.word(0)), begun(b.const(0.0)), begun(b.const(0.0))
        size = b.mul(cells.height, cells.width).constant

        def visit(box: Expr) -> None:
            mask = None if size else b.active  # a range of one shape keeps all lanes to the end
            if size is None or size > BLOCK:
                full = b.both(b.active, b.eq(b.read(filled), BLOCK))
                b.write(blocks, b.add(b.read(blocks), b.read(variables["total"])), full)
                b.write(variables["total"], b.const(0.0), full)
                b.write(filled, b.select(full, 1.0, b.add(b.read(filled), 1.0)))
            number, counts = counted_as(b, self._coerce, box, self._pool)
            for name, variable in variables.items():
                b.write(variable, _with_item(b, name, b.read(variable), number, counts), mask)
            b.write(error, box, b.both(mask or b.true, b.le(ERROR, box), b.eq(b.read(error), 0)))

        active, b.active = b.active, b.true
        cells.each(visit)
        b.active = active
        found = {name: b.read(variable) for name, variable in variables.items()}
        if size is None or size > BLOCK:
            found["total"] = b.add(b.read(blocks), found["total"])
        return {**found, "error": b.read(error)}

    def each(self, visit: Visit) -> None:
        def if_counted(box: Expr) -> None:
            number, counts = counted_as(self._b, self._coerce, box, self._pool)
            with self._b.branch(counts):
                visit(number)

        self._cells.each(if_counted)


class Resumed(Looped):
    """A line that grows in each round of a recurrence. Its measures carry over, and take in the new cells."""

    def _start(self) -> tuple[SymbolicRange, Callable[[Expr], Variable]]:
        b, cells, zero = self._b, self._cells, self._b.const(0.0)
        counter, length = Variable(Type.REAL), b.mul(cells.height, cells.width)
        seen = b.read(counter)
        b.write(counter, length)

        def begun(initial: Expr) -> Variable:
            variable = Variable(initial.type)
            b.write(variable, initial, b.eq(seen, 0.0))
            return variable

        def read(index: Expr, _: Expr) -> Expr:
            place = b.add(seen, index)
            return cells.at(place, zero) if cells.width.constant == 1 else cells.at(zero, place)

        return Grid(b, b.sub(length, seen), b.const(1.0), read), begun

    def known(self, name: str) -> Expr:
        b, (cells, begun) = self._b, self._start()
        result = begun(b.const(1.0 if name == "product" else 0.0))
        count, origin, mean = (begun(b.const(0.0)) for _ in range(3))

        def visit(box: Expr) -> None:
            number, counts = counted_as(b, self._coerce, box, self._pool)
            counts, left, right = b.both(b.active, counts), number, number
            if name == "squared_deviations":  # Welford's, counted from the first number
                b.write(origin, number, b.both(counts, b.eq(b.read(count), 0.0)))
                b.write(count, b.add(b.read(count), 1.0), counts)
                shifted = b.sub(number, b.read(origin))
                left = b.sub(shifted, b.read(mean))
                b.write(mean, b.add(b.read(mean), b.op(Op.DIV, left, b.read(count))), counts)
                right = b.sub(shifted, b.read(mean))
            before = b.read(result)
            after = b.mul(before, number) if name == "product" else b.add(before, b.mul(left, right))
            b.write(result, after, counts)

        active, b.active = b.active, b.true
        cells.each(visit)
        b.active = active
        return b.read(result)


class Fed(Run):
    """A long range, whose measures come from a reduction or a scan."""

    def __init__(self, b: Builder, feed: Callable[[str], Expr], looped: Callable[[], Run]) -> None:
        self._b, self._feed, self._looped = b, feed, looped

    def measure(self, name: str) -> Expr:
        return self._feed(name) if name == "error" else self._b.op(Op.AS_REAL, self._feed(name))

    def each(self, visit: Visit) -> None:
        self._looped().each(visit)

    def known(self, name: str) -> Expr:
        return self.measure(name)


class Pool(SymbolicNumbers):
    def __init__(self, b: Builder, runs: Sequence[Run]) -> None:
        self._b, self._runs = b, runs

    def _measure(self, name: str) -> Expr:
        measures = (run.measure(name) for run in self._runs)
        return functools.reduce(
            functools.partial(_joined, self._b, name), measures, self._b.const(_EMPTY[name])
        )

    def each(self, visit: Visit) -> None:
        for run in self._runs:
            run.each(visit)

    def count(self) -> Expr:
        return self._measure("count")

    def total(self) -> Expr:
        return self._measure("total")

    def last(self) -> Expr:
        b, (first, *others) = self._b, self._runs
        last = first.measure("last")
        for run in others:
            last = b.select(b.lt(0.0, run.measure("count")), run.measure("last"), last)
        return last

    def least(self) -> Expr:
        return self._measure("least")

    def greatest(self) -> Expr:
        return self._measure("greatest")

    def _whole(self, name: str, start: float, step: Callable[[Expr, Expr], Expr]) -> Expr:
        b = self._b
        if len(self._runs) == 1 and (known := self._runs[0].known(name)):
            return known
        result = b.variable(b.const(start))
        self.each(lambda number: b.write(result, step(b.read(result), number), b.active))
        return b.read(result)

    def squares(self) -> Expr:
        return self._whole("squares", 0.0, lambda total, x: self._b.add(total, self._b.mul(x, x)))

    def product(self) -> Expr:
        return self._whole("product", 1.0, self._b.mul)

    def squared_deviations(self) -> Expr:
        b = self._b
        if len(self._runs) == 1 and (known := self._runs[0].known("squared_deviations")):
            return known
        count = self.count()
        mean = b.op(Op.DIV, self.total(), b.select(b.lt(count, 1.0), 1.0, count))
        return self._whole(
            "squared_deviations", 0.0, lambda total, x: b.add(total, b.mul(b.sub(x, mean), b.sub(x, mean)))
        )
