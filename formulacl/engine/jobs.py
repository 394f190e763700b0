"""Divides a step into jobs: programs to launch, and what is left for the host."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from formulacl.compiler.executor import MAX_BUFFERS
from formulacl.compiler.formulas.frame import Member, NotReady
from formulacl.compiler.formulas.idioms import respelled
from formulacl.compiler.formulas.recurrences import RecurrenceFrame
from formulacl.compiler.formulas.rewriting import (
    as_filled,
    has_positions,
    is_volatile,
    pattern,
    pinned,
    without_let,
)
from formulacl.compiler.formulas.strips import StripFrame
from formulacl.compiler.ir import NotCompilable, Program
from formulacl.compiler.queries import lower_call
from formulacl.formula.depth import depth as depth
from formulacl.formula.nodes import Area, Call, Node, Operation, walk
from formulacl.formula.reads import covered, wraps
from formulacl.functions.core.declaration import Function
from formulacl.identity import ByIdentity
from formulacl.plan.steps import Order, Step, extent, with_extent
from formulacl.plan.units import Part
from formulacl.sheet.book import Settings

_FUSED_NODES = 6_000  # a driver's build time grows faster than the program
_DEEPEST = 150
_MOST_SEGMENTS = 64


class KernelJob(NamedTuple):
    step: Step
    frame: StripFrame
    program: Program
    split: Sequence[str]  # why parts of the formulas are fed from the host
    nodes: Mapping[Node, Node] | None = None  # where the program was made for another formula

    @property
    def lanes(self) -> int:
        return 1 if self.step.order is Order.RECURRENCE else self.step.parts[0].rect.size


class HostJob(NamedTuple):
    step: Step
    reason: str
    per_distinct: bool = False  # a strip that can be calculated once for each distinct input


Job = KernelJob | HostJob


class Jobs:
    def __init__(self, functions: Mapping[str, Function], settings: Settings) -> None:
        self._functions, self._settings = functions, settings
        self._patterns: dict[Hashable, tuple[list[Node], KernelJob] | str] = {}

    def divide(self, step: Step) -> list[Job]:
        if reason := self._host_reason(step):
            return [HostJob(step, reason)]
        if step.order is Order.RECURRENCE:
            return list(self._recurrence(step))
        if step.order is Order.PARALLEL and len(step.parts) > 1:
            return list(self._band(step))
        strips = [strip for part in step.parts for strip in part.strips(step.down)]
        return [self._alone(Step([strip], down=step.down or not strip.unit.filled)) for strip in strips]

    def _host_reason(self, step: Step) -> str | None:
        if step.order is Order.CYCLE:
            return "its cells refer to each other"
        if self._settings.precision_as_displayed:
            return "the workbook rounds each result as it is displayed"
        if step.may_prove_regular:
            return (
                "it finds the cells that it reads only as it runs, and is compiled then if they are regular"
            )
        if any(part.unit.analysis.dynamic for part in step.parts):
            return "it finds the cells that it reads only as it runs"
        return None

    def _member(self, part: Part, down: bool, pin: bool) -> Member:
        unit, rect = part
        tree = unit.analysis.tree
        if tree is None or unit.analysis.problem:
            raise NotCompilable(unit.analysis.problem or "it is a what-if data table")
        if depth(tree) > _DEEPEST:
            raise NotCompilable("it is too long a chain of operations")
        tree = without_let(tree, self._functions)
        if not unit.filled and rect.size > 1:
            tree, length = as_filled(tree, self._functions, part.origin, rect, True)
            if (length, 1) != (rect.height, rect.width):
                raise NotCompilable("the size of its array is known only as it runs")
        elif rect.size > 1:
            tree = respelled(tree, self._functions, down)
        if any(type(node) is Area and wraps(node.corners, rect) for node in walk(tree)):
            raise NotCompilable("a reference crosses the edge of the sheet")
        tree = pinned(tree, rect, down) if pin else tree
        return Member(unit.sheet, rect, tree, down and bool(unit.holes), not unit.filled)

    def _frame(self, down: bool, pin: bool) -> StripFrame:
        return StripFrame(lower_call, self._functions, self._settings.date1904, down, pin)

    def on_host(self, step: Step, reason: object) -> HostJob:
        unit, rect = step.parts[0]
        tree = unit.analysis.tree
        plain = tree is not None and unit.filled and rect.size > 1 and not unit.analysis.problem
        per_distinct = plain and not any(wraps(area.corners, rect) for area in unit.analysis.reads)
        return HostJob(step, str(reason), per_distinct and not is_volatile(tree or Node(), self._functions))

    def _alone(self, step: Step) -> Job:
        try:
            member = self._member(step.parts[0], step.down, pin=False)
        except NotCompilable as reason:
            return self.on_host(step, reason)
        key = (
            pattern(member.tree, member.rect),
            member.rect.size.bit_length(),
            step.down,
            member.holes,
            member.arrays,
        )
        nodes = walk(member.tree)
        if key not in self._patterns:
            frame = self._frame(step.down, pin=False)
            try:
                split = self._add(frame, member, self._repeated([member]))
                self._patterns[key] = nodes, KernelJob(step, frame, frame.finish(), split)
            except NotCompilable as reason:
                self._patterns[key] = str(reason)
        found = self._patterns[key]
        if isinstance(found, str):
            return self.on_host(step, found)
        lowered, job = found
        return job._replace(step=step, nodes=ByIdentity(zip(lowered, nodes, strict=True)))

    def _add(self, frame: StripFrame, member: Member, repeated: set[Node]) -> list[str]:
        with frame.feeds.tentative():
            fused = bool(frame.members)
            split = frame.add(member, repeated)
            if len(frame.feeds.buffers) > MAX_BUFFERS:
                frame.drop_last()
                raise NotReady if fused else NotCompilable("it reads too many ranges for one kernel")
            return split

    def _repeated(self, members: Sequence[Member]) -> set[Node]:
        """Subtrees that stand more than once, and mean the same each time."""
        counts = Counter(
            node for member in members for node in walk(member.tree) if type(node) in (Call, Operation)
        )
        return {
            node
            for node, count in counts.items()
            if count > 1 and not has_positions(node) and not is_volatile(node, self._functions)
        }

    def _band(self, step: Step) -> Iterator[Job]:
        """Fuse strips into one program for as long as none needs an earlier one in memory."""
        members: dict[Part, Member | NotCompilable] = {}
        for part in step.parts:
            try:
                members[part] = self._member(part, step.down, pin=True)
            except NotCompilable as reason:
                members[part] = reason
        repeated = self._repeated([member for member in members.values() if isinstance(member, Member)])
        waiting = list(step.parts)
        while waiting:
            frame, split = self._frame(step.down, pin=True), []
            fused: list[Part] = []
            later: list[Part] = []
            for part in waiting:
                member = members[part]
                if _reads_any(part, later) or frame.b.size > _FUSED_NODES:
                    later.append(part)
                    continue
                try:
                    if isinstance(member, NotCompilable):
                        raise member
                    split += self._add(frame, member, repeated)
                    fused.append(part)
                except NotReady:
                    later.append(part)
                except NotCompilable as reason:
                    members[part] = reason
                    if _reads_any(part, fused):
                        later.append(part)
                    else:
                        yield self.on_host(step._replace(parts=[part]), reason)
            if fused:
                yield KernelJob(step._replace(parts=fused), frame, frame.finish(), split)
            waiting = later

    def _recurrence(self, step: Step) -> Iterator[Job]:
        """A program for each run of lines over which the same strips take part."""
        down = step.down
        ends = sorted({end for part in step.parts for end in extent(part.rect, down)})
        if len(ends) > _MOST_SEGMENTS:
            yield HostJob(step, "its formulas change too often along the recurrence")
            return
        for start, stop in list(itertools.pairwise(ends))[:: -1 if step.backward else 1]:
            cut = [(unit, rect.overlap(with_extent(rect, down, start, stop))) for unit, rect in step.parts]
            if parts := [Part(unit, rect) for unit, rect in cut if rect]:
                yield self._segment(step._replace(parts=parts))

    def _segment(self, step: Step) -> Job:
        try:
            members = [self._member(part, step.down, pin=True) for part in step.parts]
            frame = RecurrenceFrame(
                lower_call, self._functions, self._settings.date1904, members, step.down, step.backward
            )
            split = frame.build(self._repeated(members))
            if len(frame.feeds.buffers) > MAX_BUFFERS:
                raise NotCompilable("it has too many columns for one kernel")
        except NotReady:
            return HostJob(step, "the recurrence passes through something that only the host can calculate")
        except NotCompilable as reason:
            return HostJob(step, str(reason))
        return KernelJob(step, frame, frame.finish(), split)


def _reads_any(part: Part, others: Sequence[Part]) -> bool:
    return any(
        area.sheet == other.unit.sheet and covered(area.corners, part.origin).overlap(other.rect)
        for other in others
        for area in part.unit.analysis.reads
    )
