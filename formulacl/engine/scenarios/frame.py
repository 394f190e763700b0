"""The frame in which each lane is a scenario, and the cells of a group are the rounds of a loop."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from formulacl.compiler.ir import Node, NotCompilable, Type
from formulacl.compiler.lowering.expressions import listed
from formulacl.compiler.lowering.frame import Frame
from formulacl.compiler.lowering.grids import Grid
from formulacl.compiler.lowering.pools import Fed, Looped, Resumed, Run
from formulacl.compiler.lowering.strips import cells_of
from formulacl.engine.scenarios.extract import draws
from formulacl.engine.scenarios.hopes import HopefulBuilder, KnownNumbers
from formulacl.engine.scenarios.layout import LIVE, Constants, Layout, Numbers
from formulacl.engine.scenarios.memory import Memory, Port
from formulacl.engine.scenarios.patterns import Slot
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Call, Corners
from formulacl.functions.core import pooled
from formulacl.functions.core.context import cell_key
from formulacl.functions.core.ranges import Range, Union
from formulacl.plan.reads import covered
from formulacl.plan.units import Part
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.values import BLANK, Boxes

if TYPE_CHECKING:
    from formulacl.engine.engine import Engine

_LISTED_CELLS = 24  # a range with no more is read cell by cell, and so from registers
_SPARE_CELLS = 4096
_LARGEST_RANGE = 1 << 22
_MOST_ROUNDS = 50_000_000  # of nested loops, in one scenario
_OF_OWN_CELL = ("ROW", "COLUMN", "CELL", "SHEET")
_LIVE, _MOVES = 1, 2


class Member(NamedTuple):
    """Cells of one formula, in the order of calculation. In `tree`, only what moves is relative."""

    part: Part  # the first, if they are single cells that lie apart
    origin: Rect  # round the cells that references count from
    tree: syntax.Node
    rows: Numbers
    columns: Numbers
    words: Boxes
    slots: Sequence[Boxes] = ()  # for each `Slot` of the tree, its word in each round


class _Faultless(Looped):
    def measure(self, name: str) -> Node:
        return self._b.word(0) if name == "error" else super().measure(name)


class ScenarioFrame(Frame):
    b: HopefulBuilder

    def __init__(self, engine: Engine, layout: Layout, constants: Constants, private: bool) -> None:
        super().__init__(engine.registry.functions, engine.book.settings.date1904, HopefulBuilder())
        self.coerce = KnownNumbers(self.b, self.feeds)
        self.book, self._evaluator, self.layout = engine.book, engine.cells.evaluator, layout
        self.memory = Memory(self.b, self.feeds, layout, constants, private)
        self.parts: list[Part] = []  # by the number that feeds know their member by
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
            self._traits[id(node)] = (
                functools.reduce(int.__or__, map(self._trait, node.children), self._own(node)),
                node,
            )
        return self._traits[id(node)][0]

    def _own(self, node: syntax.Node) -> int:
        if type(node) is Area:
            is_live = len(self.layout.numbers(node.sheet, self.hull(node))) > 0
            return _LIVE * is_live | _MOVES * (not all(node.corners[4:]))
        if type(node) is Call:
            if draws(Call(node.name, ()), 0, self.book, self.functions):
                return _LIVE
            of_own_cell = node.name in _OF_OWN_CELL and len(node.arguments) < 1 + (node.name == "CELL")
            return _MOVES * (of_own_cell and self.member.origin.size > 1)
        return _LIVE * (type(node) in (Slot, syntax.Variable, syntax.Named, syntax.FunctionName))

    def is_live(self, node: syntax.Node) -> bool:
        return bool(self._trait(node) & _LIVE)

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

        found = [] if self.varies(node) else in_each(cells[:1])
        if not found or (context.intersections != before and not self.arrays):
            found = self._evaluator.batches.run(lambda: in_each(cells))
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

    def hull(self, area: Area) -> Rect:
        return covered(area.corners, self.member.origin)

    def _ends(self, area: Area) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        """As a `Rect`, for each round."""
        corners, ends = area.corners, []
        for side in range(4):
            own, size = (self.member.columns, COLUMNS) if side % 2 else (self.member.rows, ROWS)
            ends.append(
                np.full(len(own), corners[side]) if corners[side + 4] else (own + corners[side]) % size
            )
        top, left, bottom, right = ends
        return (
            np.minimum(top, bottom),
            np.minimum(left, right),
            np.maximum(top, bottom) + 1,
            np.maximum(left, right) + 1,
        )

    def rects(self, area: Area) -> list[Rect]:
        return list(map(Rect._make, np.transpose(self._ends(area)).tolist()))

    def cell_words(self, area: Area) -> Boxes:
        hull = self.hull(area)
        words = self.layout.words(area.sheet, hull)
        if hull.size == 1:
            return words.ravel()
        top, left, _, _ = self._ends(area)
        found: Boxes = words[top - hull.top, left - hull.left]
        return found

    def cell(self, area: Area) -> Node:
        return self.memory.read(self.cell_words(area))

    def shape(self, area: Area) -> tuple[int, int] | None:
        if all(area.corners[4:]):
            return self.hull(area).height, self.hull(area).width
        top, left, bottom, right = self._ends(area)
        heights, widths = bottom - top, right - left
        return None if np.ptp(heights) or np.ptp(widths) else (int(heights[0]), int(widths[0]))

    def corners(self, area: Area) -> tuple[Node, Node, Node, Node]:
        top, left, bottom, right = map(self.memory.sequence, self._ends(area))
        return top, left, bottom, right

    def row(self) -> Node:
        return self.memory.sequence(self.member.rows)

    def column(self) -> Node:
        return self.memory.sequence(self.member.columns)

    def sheet_key(self) -> Node:
        return self.b.const(cell_key(self.member.part.unit.sheet, 0, 0))

    def seed(self) -> Node:
        """The run's seed plus the scenario's number. Numbers are listed only where they do not count up."""
        b, lane, slot = self.b, self.b.value("lane", Type.REAL), self.memory.buffer(Port("numbers"))
        given = b.value("gather", Type.WORD, lane, attribute=slot)
        counted = b.add(self.memory.scalar(Port("first")), b.op("to_word", lane))
        return b.add(self.memory.scalar(Port("seed")), b.select(b.eq(given, BLANK), counted, given))

    def block(self, words: Boxes) -> Grid:
        """A range of these words."""
        b, (height, width), flat = self.b, words.shape, words.ravel()

        def index(row: Node, column: Node) -> Node:
            return column if height == 1 else row if width == 1 else b.add(b.mul(row, width), column)

        def read(row: Node, column: Node) -> Node:
            return self.coerce.box(self.memory.anywhere(flat, index(row, column)))

        def inside(row: Node, column: Node) -> Node:
            self.work += 8 * flat.size * self.rounds
            return self.coerce.box(self.memory.inside(flat, index(row, column)))

        return Grid(b, b.const(height), b.const(width), read, read_inside=inside)

    def used(self, area: Area) -> Rect:
        """All that a reference meets, less the blanks at its far ends. It has at least one cell."""
        hull = self.hull(area)
        used = self.layout.sheets[area.sheet].used_part(hull).hull(Rect.cell(hull.top, hull.left))
        if used.size > _LARGEST_RANGE:
            raise NotCompilable("its range is too large")
        return used

    def is_mostly_blank(self, area: Area) -> bool:
        """As a whole column is. The host skips such blanks, and a loop would not."""
        return self.hull(area).size > 2 * self.used(area).size + _SPARE_CELLS

    def range(self, area: Area, whole: bool = True) -> Grid:
        """Unless `whole`, it ends where the sheet's cells do."""
        b, memory = self.b, self.memory
        if area.corners.is_cell:
            box = self.coerce.box(self.cell(area))
            return Grid(b, b.const(1.0), b.const(1.0), lambda row, column: box)
        hull, used = self.hull(area), self.used(area)
        cells = self.block(self.layout.words(area.sheet, used))
        if used == hull and all(area.corners[4:]):
            return cells
        top, left, bottom, right = self._ends(area)
        if not whole:
            bottom, right = bottom.clip(max=used.bottom).clip(top), right.clip(max=used.right).clip(left)
        self.work += 8 * int(((bottom - top) * (right - left)).clip(max=used.size).sum())
        down, across = memory.sequence(top - hull.top), memory.sequence(left - hull.left)

        def read(row: Node, column: Node) -> Node:
            row, column = b.add(row, down), b.add(column, across)
            if used == hull:
                return cells.at(row, column)
            is_used = b.both(b.lt(row, used.height), b.lt(column, used.width))
            return b.select(is_used, cells.at(row, column), b.word(BLANK))

        return Grid(b, memory.sequence(bottom - top), memory.sequence(right - left), read)

    def run(self, area: Area, pool: type[pooled.Numbers]) -> Run:
        b, corners = self.b, area.corners
        if all(corners[4:]):
            return self._fixed_run(area, pool)
        shape = self.shape(area)
        in_order = corners.top <= corners.bottom and corners.left <= corners.right
        if shape and shape[0] * shape[1] <= _LISTED_CELLS // 2 and in_order and corners[4:6] == corners[6:]:
            return listed(self, cells_of(area, shape), pool)
        top, left, bottom, right = self._ends(area)
        sizes = (bottom - top) * (right - left)
        is_line = 1 in (self.hull(area).height, self.hull(area).width)
        grows = is_line and not np.ptp(top) and not np.ptp(left) and (np.diff(sizes) >= 0).all()
        if grows and not self.is_mostly_blank(area):
            return Resumed(b, self.coerce, self.range(area), pool)
        self.afford(min(int(sizes.mean()), self.used(area).size))
        return Looped(b, self.coerce, self.range(area, whole=not self.is_mostly_blank(area)), pool)

    def _fixed_run(self, area: Area, pool: type[pooled.Numbers]) -> Run:
        b, used = self.b, self.used(area)
        words = self.layout.words(area.sheet, used)

        def looped() -> Run:
            self.afford(used.size)
            kind = _Faultless if self.layout.all_numeric(words[words != BLANK]) else Looped
            return kind(b, self.coerce, self.block(words), pool, (area, self.memory.era))

        filled = np.argwhere(words != BLANK)
        if len(filled) <= _LISTED_CELLS and used.size <= pooled.BLOCK:
            cells = [Rect.cell(used.top + row, used.left + column) for row, column in filled.tolist()]
            return listed(self, [Area(area.sheet, Corners.fixed(cell)) for cell in cells], pool)
        if (words >= LIVE).any():
            return looped()

        def fed(measure: str) -> Node:
            return self.feeds.word(
                (area, pool.__name__, measure), lambda site: site.summary(area, pool, measure)
            )

        return Fed(b, fed, looped)
