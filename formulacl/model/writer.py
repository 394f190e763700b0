"""Writes tasks into one program: inputs to fetch, steps to calculate, and outputs to hand back."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from formulacl import limits
from formulacl.compiler.formulas.rewriting import pinned, with_areas, without_let
from formulacl.compiler.ir import Flag, Node, NotCompilable, Op, Program, Variable
from formulacl.engine.jobs import depth
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Corners
from formulacl.formula.reads import wraps
from formulacl.model.frame import ScenarioFrame
from formulacl.model.hoisting import hoist
from formulacl.model.layout import LIVE, Numbers
from formulacl.model.lowering import ScenarioLowering
from formulacl.model.members import Member
from formulacl.model.memory import Port
from formulacl.model.patterns import DEEPEST
from formulacl.model.shortcuts import simplified
from formulacl.model.weaving import Weave
from formulacl.plan.intersection import intersected
from formulacl.plan.staleness import Place
from formulacl.plan.steps import Order, Step
from formulacl.plan.units import Part, Unit
from formulacl.sheet.address import Rect
from formulacl.sheet.values import BLANK, LARGEST, SMALLEST_NORMAL, Boxes, CellError, error_box

_TURN_OPERATIONS = 24
_UNROLLED_CELLS = 8  # of an input


class Transfer(NamedTuple):
    """An input or an output. Its buffer holds one scenario's cells after another's."""

    port: Port
    place: Place


Task = Transfer | Weave | Step


class Unwoven(NotCompilable):
    """These units cannot be part of a weave."""

    def __init__(self, units: set[Unit]) -> None:
        self.units = units


class Writer:
    def __init__(self, frame: ScenarioFrame, speculative: bool) -> None:
        self.frame, self._speculative = frame, speculative
        self._b, self._memory, self._layout = frame.b, frame.memory, frame.layout
        self.written: list[Numbers] = []  # cells that one statement stores

    def add(self, task: Task) -> None:
        if isinstance(task, Transfer):
            words = self._layout.words(*task.place).ravel()
            (self._fetch if task.port.name == "input" else self._hand_back)(task.port, words)
        elif isinstance(task, Weave):
            self._weave(task)
        elif task.order is Order.CYCLE:
            self._iterate(task)
        elif task.order is Order.CELLS:
            self._loop([self._member(task.parts)])
        else:
            self._loop([self._member([part], task.backward) for part in task.parts])

    def finish(self) -> Program:
        b, feeds = self._b, self.frame.feeds
        deferred, slot = b.read(b.deferred), self._memory.buffer(Port("deferred"))
        with b.when(deferred):
            b.scatter(slot, deferred, b.lane(), b.word(1))
        b.flag(deferred, Flag.DEFERRED)
        return b.finish(len(feeds.buffers), len(feeds.scalars))

    @contextlib.contextmanager
    def _rounds(self, count: int) -> Iterator[None]:
        b, memory = self._b, self._memory
        if count == 1:
            yield
            return
        try:
            with self.frame.repeating(count), b.counted(b.const(count)) as memory.index:
                yield
        finally:
            memory.index = b.const(0.0)

    def _write(self, words: Boxes, value: Node) -> None:
        self.written.append(words - LIVE)
        self._memory.write(words, value)

    def _fetch(self, port: Port, words: Boxes) -> None:
        """Scenarios share an input whose step is 0. One that is raw holds doubles, with NaN for a blank."""
        b, memory, layout = self._b, self._memory, self._layout
        numeric = self._speculative and bool(layout.usually_number[words - LIVE].all())
        layout.numeric[words - LIVE] = numeric
        start = b.mul(b.lane(), memory.real(port._replace(name="step")))
        is_raw = b.ne(memory.scalar(port._replace(name="raw")), 0)
        runs = np.split(words, len(words)) if len(words) <= _UNROLLED_CELLS else [words]
        for offset, run in enumerate(runs):
            with self._rounds(len(run)):
                index = b.add(start, b.add(memory.round, offset))
                box = b.gather(memory.buffer(port), index)
                number = b.op(Op.AS_REAL, box)
                size = b.op(Op.FABS, number)
                value = b.flushed(b.lt(size, SMALLEST_NORMAL), number)
                if numeric:
                    b.doubt(b.negate(b.le(size, LARGEST)))
                    b.doubt_tiny(value)
                else:
                    odd = b.select(b.lt(LARGEST, size), b.word(error_box(CellError.NUM)), b.word(BLANK))
                    value = b.select(b.le(size, LARGEST), b.op(Op.AS_WORD, value), b.select(is_raw, odd, box))
                self._write(run, value)

    def _hand_back(self, port: Port, words: Boxes) -> None:
        b, memory = self._b, self._memory
        with self._rounds(len(words)):
            box, slot = self.frame.coerce.box(memory.read(words)), memory.buffer(port)
            if len(words) == 1:
                b.store(slot, b.const(0.0), box)
            else:
                index = b.add(b.mul(b.lane(), len(words)), memory.round)
                b.scatter(slot, b.true, index, box)

    def _member(self, parts: Sequence[Part], backward: bool = False) -> Member:
        """Of one part, or of single cells with the same formula."""
        layout, (unit, rect) = self._layout, parts[0]
        origin = functools.reduce(Rect.hull, (part.origin for part in parts))
        if len(parts) > 1:
            rows, columns = np.transpose([part.rect[:2] for part in parts])
            words = np.concatenate([layout.words(unit.sheet, part.rect)[0] for part in parts])
        else:
            rows, columns = np.indices((rect.height, rect.width)).reshape(2, -1) + np.array(rect[:2])[:, None]
            kept = np.flatnonzero(~np.isin(rows, list(unit.holes))) if unit.holes else np.arange(rect.size)
            kept = kept[::-1] if backward else kept
            rows, columns, words = rows[kept], columns[kept], layout.words(unit.sheet, rect).ravel()[kept]
        layout.numeric[words - LIVE] = self._speculative and layout.usually_number[words - LIVE].all()
        assert unit.analysis.tree is not None
        return self._prepared(Member(parts[0], origin, unit.analysis.tree, rows, columns, words))

    def _prepared(self, member: Member) -> Member:
        tree, origin, functions = member.tree, member.origin, self.frame.functions
        if self.frame.book.settings.precision_as_displayed:
            raise NotCompilable("the workbook rounds each result as it is displayed")
        if depth(tree) > DEEPEST:
            raise NotCompilable("it is too long a chain of operations")
        if any(wraps(area.corners, origin) for area in syntax.walk(tree) if type(area) is Area):
            raise NotCompilable("a reference crosses the edge of the sheet")
        tree = without_let(
            intersected(tree, origin, functions) if member.part.unit.filled else tree, functions
        )
        if origin.size == 1:
            tree = with_areas(
                tree, lambda area: Area(area.sheet, Corners.fixed(area.corners.at(*origin[:2])))
            )
        elif 1 in (origin.height, origin.width):
            tree = pinned(tree, origin, origin.width == 1)
        return member._replace(tree=tree)

    def _weave(self, weave: Weave) -> None:
        b, frame, memory, layout = self._b, self.frame, self._memory, self._layout
        for member in weave.members:
            layout.numeric[member.words - LIVE] = (
                self._speculative and layout.usually_number[member.words - LIVE].all()
            )
        failed: list[int] = []

        def choose(first: int, stop: int) -> None:
            if stop - first > 1:
                middle = (first + stop) // 2
                is_early = b.lt(taking, middle)
                for mask, ends in ((is_early, (first, middle)), (b.negate(is_early), (middle, stop))):
                    with b.when(mask):
                        choose(*ends)
                return
            try:
                with frame.feeds.tentative():
                    member = self._prepared(weave.members[first])
                    self._hoist([member])
                    rounds = b.select(b.eq(taking, first), count, 0.0)
                    with frame.repeating(len(member.words)), b.counted(rounds) as index:
                        memory.index = b.add(start, index)
                        self._write(member.words, self._calculate(member))
            except NotCompilable:
                failed.append(first)
            finally:
                memory.index = b.const(0.0)

        with b.counted(b.const(len(weave.turns))) as turn:
            taking, start, count = (
                memory.sequence(each, turn) for each in (weave.turns, weave.starts, weave.counts)
            )
            choose(0, len(weave.members))
        frame.work += _TURN_OPERATIONS * len(weave.turns)
        if failed:
            raise Unwoven({unit for number in failed for unit in weave.units[number]})

    def _calculate(self, member: Member) -> Node:
        b, frame = self._b, self.frame
        frame.begin(member)
        lowering = ScenarioLowering(frame)
        if self._layout.numeric[member.words[0] - LIVE]:
            return frame.outcome(lambda: b.number(lambda: lowering.whole(member.tree)))[0]
        value, error = frame.outcome(lambda: lowering.whole(member.tree))
        return b.select(b.ne(error, 0), error, frame.coerce.box(value))

    def _loop(self, members: Sequence[Member]) -> None:
        b, memory = self._b, self._memory
        if not len(members[0].words):
            return
        carried = self._carried(members) if len(members[0].words) > 1 else {}
        if len(members[0].words) > 1:
            self._hoist(members)
        with self._rounds(len(members[0].words)):
            for words, variable in carried.values():
                memory.hold(words, b.read(variable))
            for number, member in enumerate(members):
                value = self._calculate(member)
                self._write(member.words, value)
                if number in carried:
                    variable = carried[number][1]
                    b.write(variable, value if variable.type is value.type else self.frame.coerce.box(value))

    def _hoist(self, members: Sequence[Member]) -> None:
        frame, own = self.frame, np.concatenate([member.words for member in members]) - LIVE

        def is_steady(tree: syntax.Node) -> bool:
            areas = (node for node in syntax.walk(tree) if type(node) is Area)
            read = (self._layout.numbers(area.sheet, frame.member.hull(area)) for area in areas)
            return not frame.moves(tree) and not any(np.isin(numbers, own).any() for numbers in read)

        self._memory.index = None
        try:
            for member in members:
                areas = (node.corners for node in syntax.walk(member.tree) if type(node) is Area)
                if any(corners.is_fixed and not corners.is_cell for corners in areas):
                    frame.begin(member)
                    hoist(ScenarioLowering(frame), simplified(frame, member.tree), is_steady)
        finally:
            self._memory.index = self._b.const(0.0)

    def _carried(self, members: Sequence[Member]) -> dict[int, tuple[Boxes, Variable]]:
        """For each member whose cell of the round before is read: those cells, and their variable."""
        frame, carried = self.frame, {}
        earlier = {member.words[:-1].tobytes(): number for number, member in enumerate(members)}
        for member in members:
            frame.begin(member)
            for area in syntax.walk(member.tree):
                if type(area) is Area and area.corners.is_cell and not area.corners.is_fixed:
                    words = frame.cell_words(area)
                    number = earlier.get(words[1:].tobytes())
                    if number is not None and number not in carried:
                        before = self._memory.read(words[:1])
                        carried[number] = (
                            words,
                            self._b.variable(self._as_cell(before, self._layout.all_numeric(words))),
                        )
        return carried

    def _iterate(self, cycle: Step) -> None:
        """As the engine does: from the workbook's values, row by row, until little changes in a lane."""
        b, frame, memory, settings = self._b, self.frame, self._memory, self.frame.book.settings
        parts = sorted(cycle.parts, key=lambda part: (part.unit.sheet, part.rect))
        if any(part.rect.size > 1 for part in parts):
            raise NotCompilable("an array formula lies on the cycle")
        members = [self._member([part]) for part in parts]
        for (unit, rect), member in zip(parts, members, strict=True):
            memory.era += 1
            start = memory.read(frame.book.sheets[unit.sheet].read(rect)[0])
            self._write(member.words, self._as_cell(start, self._layout.all_numeric(member.words)))
        memory.era += 1
        going, count = b.variable(b.true), min(max(settings.iterate_count, 1), limits.ITERATIONS)
        with frame.repeating(min(count, 16)), b.counted(b.const(count)):
            # Derivatives still move after the values have settled.
            running, moved = b.true if b.differentiating else b.read(going), b.false
            b.exit_unless(running)
            for member in members:
                before = memory.read(member.words)
                b.active = running
                after = self._calculate(member)
                b.active = b.true
                moved = b.either(moved, self._differ(before, after, settings.iterate_delta))
                memory.era += 1
                self._write(member.words, b.select(running, after, before))
            b.write(going, b.both(running, moved))
        b.write(b.deferred, b.true, b.read(going))  # the engine reports those that did not settle
        memory.era += 1

    def _as_cell(self, value: Node, numeric: bool) -> Node:
        return self._b.number(lambda: value) if numeric else self.frame.coerce.box(value)

    def _differ(self, before: Node, after: Node, delta: float) -> Node:
        b, coerce = self._b, self.frame.coerce
        boxes = coerce.box(before), coerce.box(after)
        apart = b.le(delta, b.op(Op.FABS, b.sub(*(b.op(Op.AS_REAL, box) for box in boxes))))
        return b.select(b.both(*map(coerce.is_number, boxes)), apart, b.ne(*boxes))
