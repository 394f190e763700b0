"""A calculated copy of a workbook, which the native machine traces as flat programs and runs on the host."""

from __future__ import annotations

import contextvars
import enum
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from formulacl.engine.engine import Engine
from formulacl.functions.core import criteria
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.ranges import Reference
from formulacl.functions.core.traits import Form
from formulacl.model.chunks import Chunk, Column, Numbers, as_word
from formulacl.model.extract import Extract, draws, is_unsteady
from formulacl.native.trace import OPERATIONS, Trace
from formulacl.plan.staleness import Place
from formulacl.runtime.tape.texts import TESTS
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Kind
from formulacl.sheet.values import Boxes
from formulacl.xlsx.threads import usable_cores

if TYPE_CHECKING:
    from formulacl.runtime.tape.subroutines import Subroutine

FORMULA, SEARCH = -1, -2  # in place of an errand's callee
_BLOCK = 32  # as `WIDTH` in native/flat.hpp
# These count steps for one scenario.
_ERRAND_WORK = 10_000
_LEAST_PIECE, _GREATEST_PIECE = 1 << 21, 1 << 26  # that is worth a thread; that a thread takes at a time


class Role(enum.IntFlag):
    """Of a callee, as in native/calling.hpp."""

    STRETCHES = 1
    DRAWS = 2
    JOINS = 4
    MULTIPLIES = 8
    TRANSPOSES = 16
    SEES_FORMULAS = 32
    ANCHORS = 64


def role_of(function: Function | None) -> int:
    if function is None:
        return Role.JOINS
    sees = function.reads_formulas or function.database or function.form in (Form.SUBTOTAL, Form.AGGREGATE)
    return (
        Role.STRETCHES * bool(function.stretched)
        | Role.DRAWS * is_unsteady(function)
        | Role.MULTIPLIES * (function.builtin and function.form is Form.MMULT)
        | Role.TRANSPOSES * (function.builtin and function.form is Form.TRANSPOSE)
        | Role.SEES_FORMULAS * sees
        | Role.ANCHORS * (function.form is Form.ANCHORARRAY)
    )


class _Guide:
    """What the tracer asks of Python."""

    def __init__(self, extract: Extract, engine: Engine, seed: int, differentiating: bool) -> None:
        schedule, book = engine.scheduled()[0], engine.book
        self._callees, self._context = schedule.callees.known(), engine.cells.evaluator.context
        self._differentiating, self.seed = differentiating, as_word(seed)
        self.roles = [role_of(function) for function, _ in self._callees]
        self.comparisons = book.strings.box_all(TESTS[:-1]).tolist()
        self.comparisons[TESTS.index("")] = self.comparisons[0]
        self.drawing = [
            (unit.sheet, unit.rect)
            for unit in schedule.in_python()
            if draws(unit.analysis.tree, unit.sheet, book, engine.registry.functions)
        ]
        self.drawing += extract.unsimulated
        self.doubtful = may_be_freed(extract, engine)

    def body(self, callee: int) -> Subroutine | None:
        from formulacl.model.bodies import body

        function, omitted = self._callees[callee]
        return body(function, omitted, self._context.date1904, self._differentiating) if function else None

    def matches(self, sheet: int, edges: Sequence[int], criterion: int) -> list[int]:
        book, rect = self._context.book, Rect._make(edges)
        wanted = criteria.read_criterion(book.strings.unbox(criterion), book.settings)
        found = []
        for offset, column in enumerate(range(rect.left, rect.right) if rect.height > 1 else [None]):
            line = rect if column is None else rect._replace(left=column, right=column + 1)
            (window,) = criteria.aligned([Reference(book, book.sheets[sheet], line)], book)
            positions = criteria.select([(window, wanted)], line.size).astype(np.int64)
            found.append(positions if column is None else positions << 32 | offset)
        places: list[int] = np.sort(np.concatenate(found)).tolist()
        return places

    def reseed(self, seed: int) -> None:
        self._context.seed = seed % 2**64


def may_be_freed(extract: Extract, engine: Engine) -> list[Place]:
    """The blocked spills that have an input or another spill in their way."""
    return [
        (sheet, anchor)
        for (sheet, anchor), room in engine.cells.arrays.blocked.items()
        if any(sheet == other and room.overlap(rect) for other, rect in extract.inputs)
        or any(
            group.kind is Kind.SPILL and group.rect.size > 1
            for group in engine.book.sheets[sheet].groups.overlapping(room)
        )
    ]


class Tracing:
    """It belongs to one thread at a time. `engine` holds a scenario of the extract, drawn from `seed`."""

    def __init__(self, extract: Extract, engine: Engine, seed: int = 0) -> None:
        self.extract, self.engine, self._seed = extract, engine, seed
        self.schedule, self.strings = engine.scheduled()[0], engine.book.strings
        engine.cells.stored.edited = True
        self.steps_taken = 0

    def _traced(self, differentiating: bool) -> Trace:
        guide = _Guide(self.extract, self.engine, self._seed, differentiating)
        return Trace(self.schedule.machine, guide, self.extract.inputs, self.extract.outputs, differentiating)

    @functools.cached_property
    def trace(self) -> Trace:
        return self._traced(differentiating=False)

    @functools.cached_property
    def _differentiating(self) -> Trace:
        """Its functions' bodies also hold the hints of functions/core/slopes.py."""
        return self._traced(differentiating=True)

    @functools.cached_property
    def may_resize(self) -> bool:
        """Whether a spill may change size, and so reach cells that are not live."""
        cells = (
            (sheet.index, group.rect.top, group.rect.left)
            for sheet in self.engine.book.sheets
            for group in sheet.groups.loose
            if group.kind is Kind.SPILL or group.dynamic
        )
        return not {self.schedule.machine.at(*cell) for cell in cells}.isdisjoint(self.trace.groups)

    def arguments_of(self, operation: str) -> Numbers:
        """The `b` of each such step."""
        steps = self.trace.steps
        return np.compress(steps[:, 0] == OPERATIONS.index(operation), steps[:, 3]).astype(np.int64)

    @functools.cached_property
    def _has_whole_formulas(self) -> bool:
        return any(callee == FORMULA for callee, *_ in self.trace.errands)

    def run(self, chunk: Chunk) -> Numbers:
        """Fills the outputs and slopes, and gives the lanes that it has no answer for."""
        if not len(chunk.numbers):
            return np.empty(0, np.int64)
        if chunk.weights:
            return self._run(self._differentiating, chunk)
        return self.in_batches(lambda: self._run(self.trace, chunk))

    def in_batches(self, run: Callable[[], Numbers]) -> Numbers:
        """Whole formulas may call vectorized functions."""
        return self.engine.cells.evaluator.batches.run(run) if self._has_whole_formulas else run()

    def _run(self, trace: Trace, chunk: Chunk) -> Numbers:
        count, numbers = len(chunk.numbers), chunk.numbers
        left = np.zeros(count, np.uint8)
        run = functools.partial(
            trace.run,
            [_native(column) for column in chunk.inputs],
            [_native(column) for column in chunk.outputs],
            as_word(chunk.seed + (numbers.start if isinstance(numbers, range) else 0)),
            None if isinstance(numbers, range) else np.ascontiguousarray(numbers),
            left,
            [column and _native(column) for column in chunk.weights],
            [column and _native(column) for column in chunk.slopes],
        )
        # Errands take turns at the machine.
        is_shared = len(trace.errands) * _ERRAND_WORK < trace.work
        threads = min(usable_cores(), count * trace.work // _LEAST_PIECE, count // _BLOCK) if is_shared else 1
        if threads < 2:
            self.steps_taken += run(0, count)
        else:
            self.steps_taken += sum(_on_threads(run, count, threads, count * trace.work))
        for column in chunk.outputs:
            column.span.buffer.version += 1
        return np.flatnonzero(left)


def _on_threads(run: functools.partial[int], count: int, threads: int, work: int) -> list[int]:
    from concurrent.futures import ThreadPoolExecutor

    pieces = threads * (work // (threads * _GREATEST_PIECE) + 1)
    size = -(-count // (pieces * _BLOCK)) * _BLOCK
    pool = ThreadPoolExecutor(threads, "formulacl-trace")
    try:  # the context holds the deadline
        futures = [
            pool.submit(contextvars.copy_context().run, run, start, min(start + size, count))
            for start in range(0, count, size)
        ]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def _native(column: Column) -> tuple[Boxes, int, bool]:
    return column.span.current(), column.step, column.raw


def places_in(table: Iterable[Sequence[int]]) -> list[Place]:
    return [(int(sheet), Rect._make(map(int, edges))) for sheet, *edges in table]


def live_places(trace: Trace) -> dict[int, list[Place]]:
    """By group. Its live cells are one place if they fill a rectangle."""
    order = np.argsort(trace.groups, kind="stable")
    cells, (groups, starts) = trace.cells[order], np.unique(np.array(trace.groups)[order], return_index=True)
    if not len(cells):
        return {}
    hulls = np.hstack([np.minimum.reduceat(cells[:, :3], starts), np.maximum.reduceat(cells[:, 3:], starts)])
    sizes, filled = ((each[:, 3:] - each[:, 1:3]).prod(axis=1) for each in (cells, hulls))
    ends = [*starts[1:], len(cells)]
    return {
        group: places_in([hull] if is_full else cells[start:end].tolist())
        for group, hull, is_full, start, end in zip(
            groups.tolist(),
            hulls.tolist(),
            np.add.reduceat(sizes, starts) == filled,
            starts,
            ends,
            strict=True,
        )
    }
