"""The frame of a recurrence: one lane, and a loop over the lines."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from formulacl.compiler.formulas.feeds import Launch
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.formulas.frame import Member, NotReady
from formulacl.compiler.formulas.pools import Resumed, Run
from formulacl.compiler.formulas.strips import StripFrame
from formulacl.compiler.formulas.windows import within_lines
from formulacl.compiler.ir import Expr, Variable
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area
from formulacl.formula.reads import covered
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.pooled import Numbers
from formulacl.plan.steps import extent
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Span


class RecurrenceFrame(StripFrame):
    """Variables carry the previous line's values. Older ones are read back from the members' buffers."""

    def __init__(
        self,
        lower_call: Lowerer,
        functions: Mapping[str, Function],
        date1904: bool,
        members: Sequence[Member],
        down: bool,
        backward: bool,
    ) -> None:
        super().__init__(lower_call, functions, date1904, down, pinned=True)
        self.members, self._backward = list(members), backward
        self._carried: dict[Area, Variable] = {}
        self._read_back: list[list[tuple[int, Area]]] = [[] for _ in members]  # by whom, and through what
        self.shapes.add("recurrence")

    @property
    def position(self) -> Expr:
        return self.offset

    def build(self, repeated: set[syntax.Node]) -> list[str]:
        b, feeds, lag = self.b, self.feeds, 1 if self._backward else -1
        for index, member in enumerate(self.members):
            feeds.member = index
            feeds.buffer(("output", index), functools.partial(self._output, index))
            before = feeds.word(("before", index), self._box_before)
            self._carried[self._own_cell(member, lag)] = b.variable(before)
        lines = feeds.real("lines", lambda launch: launch.rect.size)
        with b.counted(lines) as line:
            self.offset = b.sub(b.sub(lines, 1.0), line) if self._backward else line
            for area, variable in self._carried.items():
                self._results[area] = b.read(variable), b.word(0)
            return [reason for member in self.members for reason in self.add(member, repeated)]

    def _note(self, member: Member) -> None:
        pass

    def _box_before(self, launch: Launch) -> int:
        top, left, bottom, right = launch.rect
        if self._backward:
            row, column = (bottom, left) if self.down else (top, right)
        else:
            row, column = (top - 1, left) if self.down else (top, left - 1)
        return launch.book.strings.box(launch.sheet.get(row, column))

    def output_rect(self, index: int, launch: Launch) -> Rect:
        """The strip, and as much before it as is read back."""
        rect = self.members[index].rect
        for reader, area in self._read_back[index]:
            rect = rect.hull(covered(area.corners, self.members[reader].rect))
        return rect

    def _output(self, index: int, launch: Launch) -> Span:
        return launch.sheet.span(self.output_rect(index, launch))

    def _start(self, index: int) -> Expr:
        return self.feeds.real(
            ("start", index), lambda launch: extent(self.output_rect(index, launch), self.down)[0]
        )

    def _store(self, box: Expr) -> int:
        b, index = self.b, len(self.outputs)
        slot = self.feeds.buffers["output", index][0]
        place = b.sub(self._own(True, 0 if self.down else 1), self._start(index))
        b.store(slot, place, box)
        b.write(self._carried[self._own_cell(self.member, 1 if self._backward else -1)], box)
        return slot

    def varies(self, node: syntax.Node) -> bool:
        return super().varies(node) or any(
            type(each) is Area and self._written(each) for each in syntax.walk(node)
        )

    def afford(self, cells: int) -> None:
        """The host would have to go through the range for each line as well."""

    def _must_loop(self, area: Area) -> bool:
        return bool(self._written(area))

    def resumes(self, area: Area) -> bool:
        return self._grows(area) and (self.first(area).width if self.down else self.first(area).height) == 1

    def _grows(self, area: Area) -> bool:
        stays = area.corners.along(self.down).first == extent(self.first(area), self.down)[0]
        return self.moving(area) == (False, True) and stays and not self._backward

    def run(self, area: Area, pool: type[Numbers]) -> Run:
        if self._grows(area) and self._written(area):
            return Resumed(self.b, self.coerce, self.range(area), pool, area)
        return super().run(area, pool)

    def cell(self, area: Area) -> Expr:
        if area in self._results or not self._written(area):
            return super().cell(area)
        zero = self.b.const(0.0)
        return self._carried_range(area).at(zero, zero)

    def range(self, area: Area) -> SymbolicRange:
        return (
            self._carried_range(area)
            if self._written(area) and not area.corners.is_cell
            else super().range(area)
        )

    def _carried_range(self, area: Area) -> SymbolicRange:
        first = self.first(area)
        if (first.width if self.down else first.height) > 1:
            raise NotReady
        (index,) = self._written(area)
        self._read_back[index].append((self.feeds.member, area))
        slot = self.feeds.buffers["output", index][0]
        gather = functools.partial(self.b.gather, slot, fresh=True)
        return within_lines(self, area, slot, self._start(index), self.b.const(0.0), gather, None)
