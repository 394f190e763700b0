"""The frame in which each lane is a scenario, and the cells of a group are the rounds of a loop."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.formulas.grids import Grid
from formulacl.compiler.formulas.pools import Run
from formulacl.compiler.ir import Node, NotCompilable, Op
from formulacl.compiler.queries import lower_call
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Call
from formulacl.functions.core import pooled
from formulacl.functions.core.context import cell_key
from formulacl.functions.core.ranges import Range, Union
from formulacl.model.extract import draws
from formulacl.model.layout import Constants, Layout
from formulacl.model.members import Member
from formulacl.model.memory import Memory, Port
from formulacl.model.patterns import Slot, Slots
from formulacl.model.ranges import grid, run_of
from formulacl.model.speculation import KnownNumbers, SpeculativeBuilder
from formulacl.plan.analysis import analyse_tree
from formulacl.plan.units import Part
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.values import BLANK, Boxes

if TYPE_CHECKING:
    from formulacl.engine.engine import Engine

_MOST_ROUNDS = 50_000_000  # of nested loops, in one scenario
_LIVE, _MOVES = 1, 2


class ScenarioFrame(Frame):
    b: SpeculativeBuilder

    def __init__(self, engine: Engine, layout: Layout, constants: Constants, private: bool) -> None:
        super().__init__(
            lower_call, engine.registry.functions, engine.book.settings.date1904, SpeculativeBuilder()
        )
        self.coerce = KnownNumbers(self.b, self.feeds)
        self.book, self._evaluator, self.layout = engine.book, engine.cells.evaluator, layout
        self.memory = Memory(self.b, self.feeds, layout, constants, private)
        self.parts: list[Part] = []  # by the number that feeds know their member by
        self.hoists_any = False
        self.rounds = 1  # of the loops round the code being built
        self.work = 0  # operations for one scenario, roughly
        self._traits: dict[int, tuple[int, syntax.Node]] = {}

    def begin(self, member: Member) -> None:
        self.member, self.arrays, self._traits = member, not member.part.unit.filled, {}
        self.feeds.member = len(self.parts)
        self.parts.append(member.part)

    @contextmanager
    def repeating(self, count: int) -> Iterator[None]:
        """Takes note that the code built here runs so many times."""
        self.afford(count)
        outer, size = self.rounds, self.b.size
        self.rounds *= max(count, 1)
        try:
            yield
        finally:
            self.work += (self.b.size - size) * (self.rounds - outer)
            self.rounds = outer

    def afford(self, cells: int) -> None:
        if cells > 1024 and cells * self.rounds > _MOST_ROUNDS:
            raise NotCompilable("a loop over so long a range would be slower than the host")

    def _trait(self, node: syntax.Node) -> int:
        if id(node) not in self._traits:
            traits = functools.reduce(int.__or__, map(self._trait, node.children), self._own(node))
            self._traits[id(node)] = traits, node
        return self._traits[id(node)][0]

    def _own(self, node: syntax.Node) -> int:
        if type(node) is Area:
            return _LIVE * self._meets_live_cells(node) | _MOVES * (not node.corners.is_fixed)
        if type(node) is Call:
            if draws(Call(node.name, ()), 0, self.book, self.functions):
                return _LIVE
            self._refuse_unnamed_cells(node)
            of_own_cell = self.functions[node.name].uses_own_cell(len(node.arguments))
            return _MOVES * (of_own_cell and self.member.origin.size > 1)
        return _LIVE * (type(node) in (Slot, Slots, syntax.BoundName, syntax.Named, syntax.FunctionName))

    def _meets_live_cells(self, area: Area) -> bool:
        return len(self.layout.numbers(area.sheet, self.member.hull(area))) > 0

    def _refuse_unnamed_cells(self, call: Call) -> None:
        """SUMIF stretches its third range to the size of its first, over cells that it does not name."""
        match call.arguments:
            case Area() as first, _, Area() as third:
                alone = Call(call.name, (first, syntax.OMITTED, third))
                unnamed = set(analyse_tree(alone, 0, self.book, self.functions).reads) - {first, third}
                if any(map(self._meets_live_cells, unnamed)):
                    raise NotCompilable(f"{call.name} reads past the end of the range that it is given")

    def is_live(self, node: syntax.Node) -> bool:
        return bool(self._trait(node) & _LIVE)

    def moves(self, node: syntax.Node) -> bool:
        return bool(self._trait(node) & _MOVES)

    def varies(self, node: syntax.Node) -> bool:
        return bool(self._trait(node))

    def claim(self, node: syntax.Node) -> None:
        if self.varies(node):
            raise NotCompilable("it needs a table of cells that change")

    def operands(self, node: syntax.Node, array: bool = False) -> list[Any]:
        """What the host makes of something that is not live: in each cell, or once for all."""
        context, sheet = self._evaluator.context, self.book.sheets[self.member.part.unit.sheet]
        closure, before = self._evaluator.operand(node, array or self.arrays), context.intersections
        cells = list(zip(self.member.rows.tolist(), self.member.columns.tolist(), strict=True))

        def in_each(cells: list[tuple[int, int]]) -> list[Any]:
            results = []
            for cell in cells:
                context.move(sheet, *cell)
                results.append(closure())
            return results

        try:
            found = [] if self.varies(node) else in_each(cells[:1])
            if not found or (context.intersections != before and not self.arrays):
                found = self._evaluator.batches.run(lambda: in_each(cells))
        except NoValue:
            raise NotCompilable("a part of it cannot be computed") from None
        return found

    def hosted(self, node: syntax.Node) -> Node:
        return self.memory.read(self.boxes(node))

    def boxes(self, node: syntax.Node) -> Boxes:
        if self.is_live(node):
            raise NotCompilable("it changes with the inputs")
        values = []
        for found in self.operands(node):
            is_range = isinstance(found, Range)
            if callable(found) or (is_range and (type(found) is Union or found.shape != (1, 1))):
                raise NotCompilable("it gives an array")
            values.append(found[0, 0] if is_range else found)
        return self.book.strings.box_all(values)

    def cell_words(self, area: Area) -> Boxes:
        hull = self.member.hull(area)
        words = self.layout.words(area.sheet, hull)
        if hull.size == 1:
            return words.ravel()
        top, left, _, _ = self.member.ends(area)
        found: Boxes = words[top - hull.top, left - hull.left]
        return found

    def cell(self, area: Area | Slot) -> Node:
        if isinstance(area, Slot):
            return self.memory.read(self.member.slots[area.index])
        return self.memory.read(self.cell_words(area))

    def shape(self, area: Area) -> tuple[int, int] | None:
        return self.member.shape(area)

    def corners(self, area: Area) -> tuple[Node, Node, Node, Node]:
        top, left, bottom, right = map(self.memory.sequence, self.member.ends(area))
        return top, left, bottom, right

    def row(self) -> Node:
        return self.memory.sequence(self.member.rows)

    def column(self) -> Node:
        return self.memory.sequence(self.member.columns)

    def sheet_key(self) -> Node:
        return self.b.const(cell_key(self.member.part.unit.sheet, 0, 0))

    def seed(self) -> Node:
        """The run's seed plus the scenario's number. Numbers are listed only where they do not count up."""
        b, lane, slot = self.b, self.b.lane(), self.memory.buffer(Port("numbers"))
        given = b.gather(slot, lane)
        counted = b.add(self.memory.scalar(Port("first")), b.op(Op.TO_WORD, lane))
        return b.add(self.memory.scalar(Port("seed")), b.select(b.eq(given, BLANK), counted, given))

    def range(self, area: Area) -> Grid:
        return grid(self, area)

    def run(self, area: Area, pool: type[pooled.Numbers]) -> Run:
        return run_of(self, area, pool)
