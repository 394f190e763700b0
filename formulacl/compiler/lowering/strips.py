"""The frame in which each lane is one cell of a column, or of a row."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from formulacl import limits
from formulacl.compiler.ir import Flag, Node, NotCompilable, Program, Type
from formulacl.compiler.lowering import recipes
from formulacl.compiler.lowering.expressions import Lowering, listed
from formulacl.compiler.lowering.feeds import Site, Unsuitable
from formulacl.compiler.lowering.frame import Frame
from formulacl.compiler.lowering.grids import Grid
from formulacl.compiler.lowering.movement import moves, moving_ends
from formulacl.compiler.lowering.pools import Fed, Looped, Run
from formulacl.compiler.lowering.rewriting import array_operands, compares_a_range, is_volatile
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Call, Corners
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.pooled import Numbers
from formulacl.plan.reads import covered
from formulacl.plan.steps import extent
from formulacl.sheet.address import ROWS, Rect
from formulacl.sheet.column import Span
from formulacl.sheet.values import PENDING

_LISTED_CELLS = 12  # a range up to this size is read cell by cell
_LOOPED_CELLS = 64  # and up to this size in a loop; a longer one is reduced or scanned
_LOOP_BUDGET = 200_000_000  # cells that the loops over one range may visit, over all lanes


class Member(NamedTuple):
    """A strip of cells that a program calculates."""

    sheet: int
    rect: Rect
    tree: syntax.Node
    holes: bool = False
    arrays: bool = False  # an array formula in a single cell


class NotReady(Exception):
    """The formula reads, from memory, cells that this same program calculates."""


class StripFrame(Frame):
    """A program of one member can serve other strips. One of several needs their trees `pinned`."""

    def __init__(self, functions: Mapping[str, Function], date1904: bool, down: bool, pinned: bool) -> None:
        super().__init__(functions, date1904)
        self.down, self.pinned = down, pinned
        self.members: list[Member] = []
        self.outputs: list[int] = []  # the slot of each member's buffer
        self.shapes: set[str] = set()  # for `explain`
        self.offset = self.b.const(0.0)  # what a load adds to the lane
        self._results: dict[Hashable, tuple[Node, Node]] = {}

    @property
    def position(self) -> Node:
        """Of the cell, along its strip."""
        return self.b.value("lane", Type.REAL)

    def add(self, member: Member, repeated: set[syntax.Node]) -> list[str]:
        """Calculate and store one more strip. Gives the reasons for which parts of it stay on the host."""
        b, lowering = self.b, Lowering(self, repeated)
        self.member, self.feeds.member = member, len(self.outputs)
        self.arrays, self.hoists = member.arrays, member.rect.size > 1
        value, error = self.outcome(lambda: self._formula(lowering, member.tree))
        box = b.select(b.ne(error, 0), error, self.coerce.box(value))
        if member.holes:
            typed = self._load(self.feeds.buffer(self._key("typed"), lambda site: Span.of(site.typed_over())))
            value = box = b.select(b.eq(typed, PENDING), box, typed)
            error = b.word(0)
        box = b.select(b.read(b.deferred), b.word(PENDING), box)
        if member.holes:
            box = b.select(b.eq(typed, PENDING), box, typed)
        self.outputs.append(self._store(box))
        self._results[self._own_cell(member)] = value, error
        self._note(member)
        return lowering.split

    def drop_last(self) -> None:
        self.outputs.pop()
        del self._results[self._own_cell(self.members.pop())]

    def _formula(self, lowering: Lowering, tree: syntax.Node) -> Node:
        return lowering.formula(tree)

    def _note(self, member: Member) -> None:
        self.members.append(member)

    def _store(self, box: Node) -> int:
        slot = self.feeds.buffer(("output", len(self.outputs)), lambda site: site.sheet.span(site.rect))
        self.b.statement("store", self.offset, box, attribute=slot)
        return slot

    def output_rect(self, index: int, site: Site) -> Rect:
        """The cells of a member's buffer."""
        return site.rect

    def finish(self) -> Program:
        self.b.flag(self.b.read(self.b.deferred), Flag.DEFERRED)
        return self.b.finish(len(self.feeds.buffers), len(self.feeds.scalars))

    def _own_cell(self, member: Member, lag: int = 0) -> Area:
        """How a pinned tree refers to a member's cell on the same line, or so many lines on."""
        top, left, _, _ = member.rect
        if self.down:
            return Area(member.sheet, Corners(lag, left, lag, left, False, True, False, True))
        return Area(member.sheet, Corners(top, lag, top, lag, True, False, True, False))

    def _moving(self, area: Area) -> tuple[bool, bool]:
        """Whether each end of a reference moves along with the lane."""
        if self.member.rect.size == 1:
            return False, False
        return moving_ends(area, self.down)

    def _written(self, area: Area) -> list[int]:
        """The members of this program that a reference meets."""
        cells = covered(area.corners, self.member.rect)
        return [
            index
            for index, other in enumerate(self.members)
            if other.sheet == area.sheet and cells.overlap(other.rect)
        ]

    def varies(self, node: syntax.Node) -> bool:
        return is_volatile(node, self.functions) or (self.member.rect.size > 1 and moves(node, self.down))

    def claim(self, node: syntax.Node) -> None:
        for each in syntax.walk(node):
            if self.members and (type(each) is syntax.Named or (type(each) is Area and self._written(each))):
                raise NotReady
            if self.members and type(each) is Call and each.name in ("SUMIF", "AVERAGEIF", "LOOKUP"):
                self._claim_overrun(each)

    def _claim_overrun(self, call: Call) -> None:
        """These read on past the end of a last range that is shorter than the one they search."""
        ranges = call.arguments[1:] if call.name == "LOOKUP" else call.arguments[::2]
        if len({self.shape(area) if type(area) is Area else area for area in ranges}) > 1:
            raise NotReady

    def _key(self, *parts: Hashable) -> Hashable:
        return self.feeds.member, *parts

    def _load(self, slot: int) -> Node:
        return self.b.value("load", Type.WORD, self.offset, attribute=slot)

    def cell(self, area: Area) -> Node:
        if area in self._results:
            value, error = self._results[area]
            self.coerce.rethrow(error)
            return value
        self.claim(area)
        if not self._moving(area)[0]:
            return self.feeds.word(area, lambda site: recipes.box_of(site, area))
        return self._load(self.feeds.buffer(area, lambda site: recipes.lines(site, area)))

    def hosted(self, node: syntax.Node) -> Node:
        self.claim(node)
        if not self.varies(node):
            self.shapes.add("invariant")
            return self.feeds.word(("hosted", node), lambda site: site.box(node))
        self.shapes.add("text")
        return self._load(self.feeds.buffer(self._key(node), lambda site: Span.of(site.boxes(node))))

    def selected(self, call: Call) -> Node | None:
        if self.member.rect.size == 1 or not compares_a_range(call, self.functions):
            return None
        from formulacl.compiler.queries.questions import recipe

        if not (supply := recipe(self, call, self.down)):
            return None
        self.shapes.add("selection")
        return self._load(self.feeds.buffer(self._key(call), supply))

    def _first(self, area: Area) -> Rect:
        return area.corners.at(self.member.rect.top, self.member.rect.left)

    def shape(self, area: Area) -> tuple[int, int] | None:
        first, last = self._moving(area)
        return (self._first(area).height, self._first(area).width) if first == last else None

    def corners(self, area: Area) -> tuple[Node, Node, Node, Node]:
        b, along, mixed = self.b, 0 if self.down else 1, len(set(self._moving(area))) > 1
        ends = [
            self.feeds.real((area, side), functools.partial(recipes.coordinate, area, side, mixed))
            for side in range(4)
        ]
        for side, moving in zip((along, along + 2), self._moving(area), strict=True):
            ends[side] = b.add(ends[side], self.position) if moving else ends[side]
        if mixed:  # one end may pass the other
            first, last = ends[along::2]
            swapped = b.lt(last, first)
            ends[along::2] = b.select(swapped, last, first), b.select(swapped, first, last)
        return ends[0], ends[1], b.add(ends[2], 1.0), b.add(ends[3], 1.0)

    def _own(self, along: bool, side: int) -> Node:
        start = self.feeds.real(self._key("own", side), lambda site: site.rect[side])
        return self.b.add(start, self.position) if along else start

    def row(self) -> Node:
        return self._own(self.down, 0)

    def column(self) -> Node:
        return self._own(not self.down, 1)

    def slides(self, area: Area) -> bool:
        breadth = self._first(area).width if self.down else self._first(area).height
        return breadth == 1 and any(self._moving(area)) and not self._must_loop(area)

    def afford(self, cells: int) -> None:
        lanes = self.member.rect.size
        repeats_itself = lanes > 1 and not self.varies(self.member.tree)
        if cells > _LOOPED_CELLS * 16 and (cells * lanes > _LOOP_BUDGET or repeats_itself):
            raise NotCompilable("a loop over so long a range in every row would be slower than the host")

    def range(self, area: Area) -> SymbolicRange:
        b = self.b
        if area.corners.is_cell:
            box = self.coerce.caught(lambda: self.cell(area))
            return Grid(b, b.const(1.0), b.const(1.0), lambda row, column: box)
        self.claim(area)
        shape, down = self.shape(area), self.down
        if not any(self._moving(area)):
            return self._fixed_range(area)
        slot = self.feeds.buffer(area, lambda site: recipes.lines(site, area))
        start = self.feeds.real((area, "start"), lambda site: extent(site.covered(area)[1], down)[0])
        length = self.feeds.real(
            (area, "length"), lambda site: site.covered(area)[1].size // recipes.breadth(site, area)
        )

        def inside(row: Node, column: Node) -> Node:
            along, across = (row, column) if down else (column, row)
            offset = b.add(b.add(b.mul(length, across), along), self.offset)
            return b.value("load", Type.WORD, offset, attribute=slot)

        self.shapes.add("sliding window" if shape else "growing range")
        gather = functools.partial(b.value, "gather", Type.WORD, attribute=slot)
        return self._moving_range(area, slot, start, length, gather, inside if shape else None)

    def _moving_range(
        self,
        area: Area,
        slot: int,
        start: Node,
        length: Node,
        gather: Callable[[Node], Node],
        inside: Callable[[Node, Node], Node] | None,
    ) -> SymbolicRange:
        """A range within a buffer of lines, each of this length, that begin at `start` on the sheet."""
        b, down, shape, sample = self.b, self.down, self.shape(area), self._first(area)
        first, last = self.corners(area)[0 if down else 1 :: 2]
        breadth = sample.width if down else sample.height
        along = b.const(shape[not down]) if shape else b.sub(last, first)
        height, width = (along, b.const(breadth)) if down else (b.const(breadth), along)
        begin = b.sub(first, start)

        def read(row: Node, column: Node) -> Node:
            line, place = (column, row) if down else (row, column)
            return gather(b.add(b.add(begin, place), b.mul(length, line)))

        flat = (lambda: (slot, begin, along)) if breadth == 1 else None
        if shape and breadth > 1 and shape[not down] == 1:
            flat = functools.partial(self._crosswise, area, breadth)
        if inside:
            self.afford(sample.size)
        else:
            self.afford(covered(area.corners, self.member.rect).size // 2)
        return Grid(b, height, width, read, flat, read_inside=inside)

    def _crosswise(self, area: Area, breadth: int) -> tuple[int, Node, Node]:
        """A short range at right angles to the strip, with each lane's cells side by side."""

        def supply(site: Site) -> Span:
            sheet, rect = site.covered(area)
            return Span.of(sheet.read(rect).ravel("C" if site.down else "F"))

        return (
            self.feeds.buffer((area, "crosswise"), supply),
            self.b.mul(self.position, breadth),
            self.b.const(breadth),
        )

    def _fixed_range(self, area: Area) -> SymbolicRange:
        b, first = self.b, self._first(area)
        if first.width > 256 and first.size > _LOOP_BUDGET // 16:
            raise NotCompilable("its range is too large")
        if first.bottom == ROWS and first.height > _LOOPED_CELLS:
            raise NotCompilable("only the host stops at the last used row of a whole column")
        self.afford(first.size)
        short = first.size <= _LOOPED_CELLS
        height = (
            b.const(first.height)
            if short
            else self.feeds.real((area, "height"), lambda site: site.at(area).height)
        )
        width = b.const(first.width)
        slot = self.feeds.buffer((area, "rows"), lambda site: recipes.used_rows(site, area))

        def read(row: Node, column: Node) -> Node:
            return b.value("gather", Type.WORD, b.add(b.mul(row, width), column), attribute=slot)

        def every_cell(site: Site) -> Span:
            sheet, rect = site.covered(area)
            if rect.size > limits.ARRAY_CELLS:
                raise Unsuitable
            return Span.of(sheet.read(rect).ravel())

        def flat() -> tuple[int, Node, Node]:
            whole = self.feeds.buffer((area, "every cell"), every_cell)
            return whole, b.const(0.0), b.value("length", Type.REAL, attribute=whole)

        return Grid(b, height, width, read, flat)

    def run(self, area: Area, pool: type[Numbers]) -> Run:
        b, shape = self.b, self.shape(area)
        size = shape[0] * shape[1] if shape else None
        if size == 1 and area.corners.is_cell:
            return listed(self, [area], pool)
        if shape and size and size <= _LISTED_CELLS and self._may_list(area):
            return listed(self, cells_of(area, shape), pool)

        def looped() -> Run:
            return Looped(b, self.coerce, self.range(area), pool, area)

        if (size and size <= _LOOPED_CELLS) or self._must_loop(area):
            return looped()
        self.claim(area)
        if not any(self._moving(area)):
            return self._summary(area, pool, looped)
        if not self.down and self._first(area).height > 1:
            return looped()
        self.shapes.add("sliding window" if shape else "growing range")

        def scanned(measure: str) -> Node:
            return self._load(
                self.feeds.buffer(
                    (area, pool.__name__, measure), lambda site: Span.of(site.scan(area, pool, measure))
                )
            )

        return Fed(b, scanned, looped)

    def _may_list(self, area: Area) -> bool:
        """Only the cells of a pinned tree can be named apart from it."""
        corners = area.corners
        in_order = corners.top <= corners.bottom and corners.left <= corners.right
        return self.pinned and in_order and corners[4:6] == corners[6:]

    def _must_loop(self, area: Area) -> bool:
        return False

    def _summary(self, node: syntax.Node, pool: type[Numbers], looped: Callable[[], Run]) -> Run:
        self.shapes.add("reduction")

        def fed(measure: str) -> Node:
            return self.feeds.word(
                (node, pool.__name__, measure), lambda site: site.summary(node, pool, measure)
            )

        return Fed(self.b, fed, looped)

    def reduced(self, node: syntax.Node, pool: type[Numbers]) -> Run | None:
        operands = node.children if type(node) is Call and node.name == "SUMPRODUCT" else (node,)
        arrays = [
            array for operand in operands for array in array_operands(operand, self.functions, self.arrays)
        ]
        shapes = [self.shape(array) if type(array) is Area else None for array in arrays]
        if self.varies(node) or not shapes or not all(shape and shape[0] > _LOOPED_CELLS for shape in shapes):
            return None
        self.claim(node)

        def looped() -> Run:
            raise NotCompilable("it goes through a long array")

        return self._summary(node, pool, looped)


def cells_of(area: Area, shape: tuple[int, int]) -> list[Area]:
    top, left, _, _, *fixed = area.corners
    return [
        Area(area.sheet, Corners._make((top + row, left + column, top + row, left + column, *fixed)))
        for row in range(shape[0])
        for column in range(shape[1])
    ]
