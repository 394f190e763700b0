"""The frame in which each lane is one cell of a column, or of a row."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping

from formulacl.compiler.costs import LISTED_CELLS, LOOPED_CELLS
from formulacl.compiler.formulas import recipes, scans, windows
from formulacl.compiler.formulas.expressions import Lowering, listed
from formulacl.compiler.formulas.feeds import Launch
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.formulas.frame import Frame, Member
from formulacl.compiler.formulas.grids import Grid
from formulacl.compiler.formulas.pools import Fed, Looped, Run
from formulacl.compiler.formulas.rewriting import array_expression, array_operands, is_volatile, with_areas
from formulacl.compiler.ir import Expr, Flag, NotCompilable, Program
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Corners
from formulacl.functions.core.declaration import Function, form_of
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.traits import Form
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Span
from formulacl.sheet.values import PENDING


class StripFrame(Frame):
    """A program of one member can serve other strips. One of several needs their trees `pinned`."""

    def __init__(
        self, lower_call: Lowerer, functions: Mapping[str, Function], date1904: bool, down: bool, pinned: bool
    ) -> None:
        super().__init__(lower_call, functions, date1904, down)
        self.pinned = pinned
        self.outputs: list[int] = []  # the slot of each member's buffer
        self._results: dict[Hashable, tuple[Expr, Expr]] = {}

    def add(self, member: Member, repeated: set[syntax.Node]) -> list[str]:
        """Calculate and store one more strip. Gives the reasons for which parts of it stay on the host."""
        b, lowering = self.b, Lowering(self, repeated)
        self.member, self.feeds.member = member, len(self.outputs)
        self.arrays, self.hoists = member.arrays, member.rect.size > 1
        value, error = self.outcome(lambda: self._formula(lowering, member.tree))
        box = b.select(b.ne(error, 0), error, self.coerce.box(value))
        if member.holes:
            typed = self._load(
                self.feeds.buffer(self._key("typed"), lambda launch: Span.of(launch.typed_over()))
            )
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

    def _formula(self, lowering: Lowering, tree: syntax.Node) -> Expr:
        return lowering.formula(tree)

    def _note(self, member: Member) -> None:
        self.members.append(member)

    def _store(self, box: Expr) -> int:
        slot = self.feeds.buffer(("output", len(self.outputs)), lambda launch: launch.sheet.span(launch.rect))
        self.b.store(slot, self.offset, box)
        return slot

    def output_rect(self, index: int, launch: Launch) -> Rect:
        """The cells of a member's buffer."""
        return launch.rect

    def finish(self) -> Program:
        self.b.flag(self.b.read(self.b.deferred), Flag.DEFERRED)
        return self.b.finish(len(self.feeds.buffers), len(self.feeds.scalars))

    def _own_cell(self, member: Member, lag: int = 0) -> Area:
        """How a pinned tree refers to a member's cell on the same line, or so many lines on."""
        top, left, _, _ = member.rect
        if self.down:
            return Area(member.sheet, Corners(lag, left, lag, left, False, True, False, True))
        return Area(member.sheet, Corners(top, lag, top, lag, True, False, True, False))

    def _load(self, slot: int) -> Expr:
        return self.b.load(slot, self.offset)

    def for_each_lane(self, key: Hashable, supply: Callable[[Launch], Span]) -> Expr:
        return self._load(self.feeds.buffer(self._key(key), supply))

    def cell(self, area: Area) -> Expr:
        if area in self._results:
            value, error = self._results[area]
            self.coerce.rethrow(error)
            return value
        self.claim(area)
        if not self.moving(area)[0]:
            return self.feeds.word(area, lambda launch: recipes.box_of(launch, area))
        return self._load(self.feeds.buffer(area, lambda launch: recipes.lines(launch, area)))

    def hosted(self, node: syntax.Node) -> Expr:
        self.claim(node)
        if not self.varies(node):
            self.shapes.add("invariant")
            return self.feeds.word(("hosted", node), lambda launch: launch.box(node))
        self.shapes.add("text")
        return self.for_each_lane(node, lambda launch: Span.of(launch.boxes(node)))

    def range(self, area: Area) -> SymbolicRange:
        b = self.b
        if area.corners.is_cell:
            box = self.coerce.caught(lambda: self.cell(area))
            return Grid(b, b.const(1.0), b.const(1.0), lambda row, column: box)
        self.claim(area)
        return windows.sliding(self, area) if any(self.moving(area)) else windows.fixed(self, area)

    def run(self, area: Area, pool: type[Numbers]) -> Run:
        b, shape = self.b, self.shape(area)
        size = shape[0] * shape[1] if shape else None
        if size == 1 and area.corners.is_cell:
            return listed(self, [area], pool)
        if shape and size and size <= LISTED_CELLS and self._may_list(area):
            return listed(self, cells_of(area, shape), pool)

        def looped() -> Run:
            return Looped(b, self.coerce, self.range(area), pool, area)

        if (size and size <= LOOPED_CELLS) or self._must_loop(area):
            return looped()
        self.claim(area)
        if not any(self.moving(area)):
            return self._summary(area, pool, looped)
        if not self.down and self.first(area).height > 1:
            return looped()
        return self._scanned(area, area, pool, looped)

    def _scanned(self, node: syntax.Node, area: Area, pool: type[Numbers], looped: Callable[[], Run]) -> Run:
        self.shapes.add("sliding window" if self.shape(area) else "growing range")

        def scanned(measure: str) -> Expr:
            return self._load(
                self.feeds.buffer(
                    (node, pool.__name__, measure), lambda launch: scans.measured(launch, node, pool, measure)
                )
            )

        return Fed(self.b, scanned, looped)

    def _moving_ranges(self, node: syntax.Node) -> list[Area]:
        """The long ranges that a range or an array is made from, if nothing else in it moves."""
        inner = node if type(node) is Area else array_expression(node, self.functions)
        if inner is None or is_volatile(inner, self.functions):
            return []
        arrays = array_operands(inner, self.functions, True)
        areas = [each for each in arrays if type(each) is Area and self.slides(each)]
        long = all((shape := self.shape(area)) is None or max(shape) > LOOPED_CELLS for area in areas)
        rest = with_areas(inner, lambda area: syntax.OMITTED if area in areas else area)
        return areas if long and len(areas) == len(arrays) and not self.varies(rest) else []

    def scans(self, node: syntax.Node) -> bool:
        if found := bool(self._moving_ranges(node)):
            self.claim(node)
        return found

    def _may_list(self, area: Area) -> bool:
        """Only the cells of a pinned tree can be named apart from it."""
        corners = area.corners
        in_order = corners.top <= corners.bottom and corners.left <= corners.right
        return self.pinned and in_order and corners.keeps_shape

    def _summary(self, node: syntax.Node, pool: type[Numbers], looped: Callable[[], Run]) -> Run:
        self.shapes.add("reduction")

        def fed(measure: str) -> Expr:
            return self.feeds.word(
                (node, pool.__name__, measure), lambda launch: launch.summary(node, pool, measure)
            )

        return Fed(self.b, fed, looped)

    def reduced(self, node: syntax.Node, pool: type[Numbers]) -> Run | None:
        def looped() -> Run:
            raise NotCompilable("it goes through a long array")

        if self.scans(node):
            area = self._moving_ranges(node)[0]
            top, left, bottom, right = self.corners(area)
            # A range of one cell is no array, and follows other rules.
            self.b.defer(self.b.eq(self.b.mul(self.b.sub(bottom, top), self.b.sub(right, left)), 1.0))
            return self._scanned(node, area, pool, looped)
        operands = node.children if form_of(node, self.functions) is Form.SUMPRODUCT else (node,)
        arrays = [
            array for operand in operands for array in array_operands(operand, self.functions, self.arrays)
        ]
        shapes = [self.shape(array) if type(array) is Area else None for array in arrays]
        if self.varies(node) or not shapes or not all(shape and shape[0] > LOOPED_CELLS for shape in shapes):
            return None
        self.claim(node)
        return self._summary(node, pool, looped)


def cells_of(area: Area, shape: tuple[int, int]) -> list[Area]:
    top, left, fixed = area.corners.top, area.corners.left, area.corners.flags
    return [
        Area(area.sheet, Corners(top + row, left + column, top + row, left + column, *fixed))
        for row in range(shape[0])
        for column in range(shape[1])
    ]
