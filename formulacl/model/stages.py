"""Divides a slice into stages: programs of bounded size, and between them the steps left to the host."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from formulacl.compiler.executor import MAX_BUFFERS
from formulacl.compiler.formulas.feeds import Feeds, Unsuitable
from formulacl.compiler.ir import Flag, NotCompilable, Program, nodes
from formulacl.engine.sites import StripSite, Supplier
from formulacl.formula.nodes import Literal, walk
from formulacl.formula.reads import covered
from formulacl.model.extract import Extract
from formulacl.model.frame import ScenarioFrame
from formulacl.model.layout import Constants, Layout, Numbers
from formulacl.model.memory import Port
from formulacl.model.schedule import as_recurrence, batched, fused, segments
from formulacl.model.slicing import Slice
from formulacl.model.weaving import Weave, Weaver
from formulacl.model.writer import Task, Transfer, Unwoven, Writer
from formulacl.plan.steps import Order, Step
from formulacl.plan.units import Part
from formulacl.runtime.tape.executor import TapeExecutor
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Span

_STAGE_NODES = 20_000  # as built, before dead code drops out; a driver's build time grows faster than that
_STAGE_BUFFERS = MAX_BUFFERS - 24
_REWRITTEN_NODES = 60_000  # a larger model keeps a place for every cell, and is written only once
_MOST_NODES = 600_000  # which bounds the time that compiling takes
_MOST_WRITTEN_OUT = 200  # parts in a row; up to here, their own code is quick to build
_MOST_WOVEN_CELLS = 2_000  # of a part; a longer one is a loop worth its own code
_MOST_SHAPES = 400
_PRIVATE_CELLS = 2_048


class Kernel(NamedTuple):
    tasks: Sequence[Task]
    program: Program
    feeds: Feeds
    parts: Sequence[Part]  # of the members that the feeds belong to
    work: int  # operations for one scenario, roughly


class Hosted(NamedTuple):
    step: Step
    reason: str
    reads: Sequence[tuple[int, Rect]]  # rectangles that hold live cells


def sites(supplier: Supplier, parts: Sequence[Part]) -> list[StripSite]:
    """Feeds are made from what does not vary, so a member's first cell stands for all."""
    sheets, executor = supplier.evaluator.context.book.sheets, TapeExecutor()
    return [
        StripSite(supplier, executor, sheets[unit.sheet], Rect.cell(*rect[:2]), True, arrays=not unit.filled)
        for unit, rect in parts
    ]


class _TooManyTables(NotCompilable):
    """They may fit a stage of their own."""


class Stages:
    """`speculative` programs defer the scenarios in which a cell that held a number holds something else."""

    def __init__(
        self, extract: Extract, live: Slice, speculative: bool, differentiating: bool = False
    ) -> None:
        self._engine, self._speculative, self._differentiating = live.engine, speculative, differentiating
        self._supplier = Supplier(live.engine.cells.evaluator, extract.registry.functions)
        pieces = [
            (p.unit.sheet, rect)
            for step in live.steps
            for p in step.parts
            for rect in (p.pieces() if p.unit.holes else (p.rect,))
        ]
        self.layout = Layout(extract.book, [*extract.inputs, *pieces])
        for unit, rect in (part for step in live.steps for part in step.parts):
            if '""' in unit.group.formula.text and Literal("") in walk(
                unit.analysis.tree or Literal(None)
            ):  # so it is often no number
                self.layout.usually_number[self.layout.numbers(unit.sheet, rect)] = False
        self.stages: list[Kernel | Hosted] = []
        self.is_private = False
        self._constants, self._nodes = Constants(), 0
        self._written: list[Numbers] = []
        self._open()
        for number, place in enumerate(extract.inputs):
            self._require(Transfer(Port("input", number), place))
        self._weaver = Weaver(self.layout, extract.registry.functions)
        self._place_all(
            live.steps,
            lambda step: step.order is not Order.CYCLE and step.size <= _MOST_WOVEN_CELLS * len(step.parts),
        )
        for number, place in enumerate(extract.outputs):
            self._require(Transfer(Port("output", number), place))
        self._close()
        is_woven = any(
            isinstance(task, Weave) for each in self.stages if isinstance(each, Kernel) for task in each.tasks
        )
        if self._nodes <= _REWRITTEN_NODES and not (is_woven and self.layout.size > _PRIVATE_CELLS):
            self._rewrite()
        self.constants = Span.of(self._constants.array())
        self.gives_numbers = [self.layout.all_numeric(self.layout.words(*place)) for place in extract.outputs]
        kernels = [stage for stage in self.stages if isinstance(stage, Kernel)]
        self.work = sum(kernel.work for kernel in kernels)
        self.operations = sum(1 for kernel in kernels for _ in nodes(kernel.program.body))

    def _open(self) -> None:
        frame = ScenarioFrame(self._engine, self.layout, self._constants, self.is_private)
        frame.b.differentiating = self._differentiating
        self._writer, self._tasks = Writer(frame, self._speculative), list[Task]()

    def _close(self) -> None:
        if self._tasks:
            frame, program = self._writer.frame, self._writer.finish()
            self.stages.append(
                Kernel(self._tasks, program, frame.feeds, frame.parts, frame.work + frame.b.size)
            )
            self._nodes += frame.b.size
            self._written += self._writer.written
            self._open()

    def _place_all(self, steps: Sequence[Step], may_weave: Callable[[Step], bool]) -> None:
        """A long stretch of small steps is woven. The rest get code of their own, which runs faster."""
        waiting: list[Step] = []
        for is_woven, group in itertools.groupby(steps, may_weave):
            stretch = list(group)
            if is_woven and sum(len(step.parts) for step in stretch) > _MOST_WRITTEN_OUT:
                self._write_out(waiting)
                self._weave(stretch)
                waiting = []
            else:
                waiting += stretch
        self._write_out(waiting)

    def _write_out(self, steps: Sequence[Step]) -> None:
        for run in fused(batched(steps, self.layout)):
            if len(run) == 1 or self._nodes > _MOST_NODES or self._add(list(segments(as_recurrence(run)))):
                for step in itertools.chain.from_iterable(map(segments, run)):
                    self._place(step)

    def _weave(self, steps: Sequence[Step]) -> None:
        weave = self._weaver.weave(steps)
        try:
            if len(weave.members) <= _MOST_SHAPES and self._nodes <= _MOST_NODES and not self._add([weave]):
                return
        except Unwoven as refusal:
            units = refusal.units
            if units <= self._weaver.unslotted:
                self._place_all(steps, lambda step: not any(unit in units for unit, _ in step.parts))
            else:
                self._weaver.unslotted |= units
                self._weave(steps)
            return
        if len(steps) == 1 or self._nodes > _MOST_NODES:
            self._write_out(steps)
            return
        for half in (steps[: len(steps) // 2], steps[len(steps) // 2 :]):
            self._place_all(half, lambda _: True)

    def _place(self, step: Step) -> None:
        reason = "the model is too large to compile whole" if self._nodes > _MOST_NODES else self._add([step])
        if reason and step.order is Order.CELLS:
            for part in step.parts:
                self._place(Step([part]))
        elif reason:
            self._leave_to_host(step, reason)

    def _require(self, transfer: Transfer) -> None:
        if reason := self._add([transfer]):
            raise NotCompilable(reason)

    def _add(self, tasks: Sequence[Task]) -> str | None:
        """Write all of them into one program, or else say why not."""
        frame = self._writer.frame
        if frame.b.size > _STAGE_NODES or len(frame.feeds.buffers) > _STAGE_BUFFERS:
            self._close()
            frame = self._writer.frame
        known, work = len(frame.parts), frame.work
        try:
            with frame.feeds.tentative():
                for task in tasks:
                    self._writer.add(task)
                if len(frame.feeds.buffers) >= MAX_BUFFERS:
                    raise _TooManyTables("it reads too many tables for one kernel")
                self._try_feeds(frame, known)
        except NotCompilable as reason:
            frame.work = work
            if isinstance(reason, Unwoven):
                raise
            if len(frame.feeds.buffers) > MAX_BUFFERS // 4 and isinstance(reason, _TooManyTables):
                self._close()
                return self._add(tasks)
            return str(reason)
        self._tasks += tasks
        return None

    def _try_feeds(self, frame: ScenarioFrame, known: int) -> None:
        """Whether a recipe suits the constants is settled now, since they never change."""
        members = sites(self._supplier, frame.parts[known:])
        for feeds in (frame.feeds.scalars, frame.feeds.buffers):
            for key in reversed(feeds):
                _, member, supply = feeds[key]
                if isinstance(key, Port | Flag):
                    continue
                if member < known:
                    break
                try:
                    supply(members[member - known])
                except Unsuitable:
                    raise NotCompilable("its constants do not suit a table") from None

    def _leave_to_host(self, step: Step, reason: str) -> None:
        self._close()
        layout, reads = self.layout, dict[tuple[int, Rect], None]()
        for part in step.parts:
            layout.numeric[layout.numbers(part.unit.sheet, part.rect)] = False
            for area in part.unit.analysis.reads:
                rect = layout.sheets[area.sheet].used_part(covered(area.corners, part.origin))
                if len(numbers := layout.numbers(area.sheet, rect)):
                    layout.loaded[numbers] = True
                    reads[area.sheet, rect] = None
        self.stages.append(Hosted(step, reason, list(reads)))

    def _rewrite(self) -> None:
        """Now that it is known what is read from memory, write the programs again to store only that."""
        self.layout.compact(self._written)
        self.is_private = len(self.stages) == 1 and self.layout.size <= _PRIVATE_CELLS
        drafts, self.stages, self._constants = self.stages, [], Constants()
        self._open()
        for draft in drafts:
            if isinstance(draft, Hosted):
                self.stages.append(draft)
                continue
            for task in draft.tasks:
                self._writer.add(task)
            self._tasks += draft.tasks
            self._close()
