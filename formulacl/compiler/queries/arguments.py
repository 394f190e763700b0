"""What forms need to know about their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from formulacl.compiler.costs import LOOPED_CELLS
from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.formulas.rewriting import array_expression, array_operands, is_branching
from formulacl.compiler.ir import Expr, NotCompilable
from formulacl.compiler.queries.probes import FedTable
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import OMITTED, Area, ArrayLiteral, Call, Literal, Operation
from formulacl.functions.core.indexes import own_index
from formulacl.functions.core.ranges import Range, Reference
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, CellError

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering

# A fixed range is gone through up to this size, where a table would not add in the order of its rows.


def bare(node: syntax.Node) -> syntax.Node:
    while type(node) is Operation and node.operator == "()":
        node = node.operands[0]
    return node


def padded(call: Call, count: int) -> list[syntax.Node]:
    return [*map(bare, call.arguments), *[OMITTED] * (count - len(call.arguments))]


def written_number(node: syntax.Node, empty: float) -> float:
    """An option that decides the code, and so must stand in the formula."""
    if type(node) is Literal and isinstance(node.value, float | bool | None):
        return empty if node.value is None else float(node.value)
    if type(node) is Operation and node.operator == "-" and len(node.operands) == 1:
        return -written_number(bare(node.operands[0]), empty)
    if type(node) is Call and node.name in ("TRUE", "FALSE"):
        return float(node.name == "TRUE")
    raise NotCompilable("one of its options is calculated")


def known_shape(lowering: Lowering, node: syntax.Node) -> tuple[int, int] | None:
    if type(node) is ArrayLiteral:
        return len(node.rows), len(node.rows[0])
    return lowering.frame.shape(node) if type(node) is Area else None


def slides(lowering: Lowering, node: syntax.Node) -> bool:
    """Whether it is a long part of one line of cells, which a table over the whole line can serve."""
    shape = known_shape(lowering, node)
    return type(node) is Area and lowering.frame.slides(node) and (not shape or max(shape) > LOOPED_CELLS)


class KnownRange(NamedTuple):
    """A range whose values the host knows at launch. For one that slides, it is all that the lanes meet."""

    node: syntax.Node
    array: bool

    @staticmethod
    def of(lowering: Lowering, node: syntax.Node, matrix: bool = False) -> KnownRange:
        frame = lowering.frame
        calls = [each for each in syntax.walk(node) if type(each) is Call]
        if type(node) is Operation and node.operator == "{}":
            matrix, calls = True, []
        if type(node) not in (Area, ArrayLiteral) and not (matrix or frame.arrays or calls):
            raise NotCompilable("its range is a single value")
        if matrix and not frame.arrays and any(is_branching(call, frame.functions) for call in calls):
            raise NotCompilable("its range is chosen by a condition")
        frame.claim(node)
        return KnownRange(node, matrix or frame.arrays)

    def read(self, launch: Launch) -> Range:
        if type(self.node) is Area:
            return Reference(launch.book, *launch.covered(self.node))
        cells = launch.remember(self, lambda: launch.operand(self.node, self.array))
        if not isinstance(cells, Range) or cells.areas[0] is not cells:
            raise Unsuitable
        return cells

    def line(self, launch: Launch, across: bool | None = None) -> Range:
        """The first row or column; or with None, the range, which must be one."""
        cells = self.read(launch)
        height, width = cells.shape
        if across is None:
            if min(height, width) > 1:
                raise Unsuitable
            return cells
        shape = (1, width) if across else (height, 1)
        if isinstance(cells, Reference):
            return cells.part(0, 0, *shape)
        return cells.derived(shape, lambda: cells.part(0, 0, *shape))


def stretch(lowering: Lowering, areas: Sequence[syntax.Node]) -> tuple[Expr, Expr]:
    """Where ranges that slide together start and stop in each lane, counted within their `KnownRange`s."""
    b, frame, first = lowering.b, lowering.frame, areas[0]
    assert type(first) is Area

    def origin(launch: Launch) -> float:
        places = set()
        for area in areas:
            assert type(area) is Area
            whole = launch.covered(area)[1]
            for lane in (0, launch.rect.size - 1):
                part = launch.at(area, lane)
                places.add((lane, part.top - whole.top, part.left - whole.left, part.height, part.width))
        if len(places) > 2:
            raise Unsuitable
        return sum(launch.covered(first)[1][:2])

    top, left, bottom, right = frame.corners(first)
    start = b.sub(b.add(top, left), frame.feeds.real(("origin", *areas), origin))
    return start, b.add(start, b.mul(b.sub(bottom, top), b.sub(right, left)))


class Pickable:
    """A range that a program picks single cells from. With `line`, only that row or column of it is read."""

    def __init__(
        self, lowering: Lowering, node: syntax.Node, matrix: bool, line: tuple[bool, int] | None = None
    ) -> None:
        self._lowering, self._node, self._line = lowering, node, line
        b, frame, shape = lowering.b, lowering.frame, known_shape(lowering, node)
        self._source = self._loose = None
        if slides(lowering, node):
            self._source = KnownRange.of(lowering, node)
            top, left, bottom, right = frame.corners(node)  # type: ignore[arg-type]
            self.height, self.width = b.sub(bottom, top), b.sub(right, left)
        elif frame.varies(node):
            self._loose = varying_range(lowering, node, matrix)
            self.height, self.width = self._loose.height, self._loose.width
        else:
            source = self._source = KnownRange.of(lowering, node, matrix)
            self.height, self.width = (
                b.const(shape[axis]) if shape and shape[axis] == 1 else _extent(lowering, source, axis)
                for axis in (0, 1)
            )

    def at(self, row: Expr, column: Expr) -> Expr:
        lowering, source, line = self._lowering, self._source, self._line
        b, frame = lowering.b, lowering.frame
        if source is None:
            assert self._loose
            return self._loose.at(row, column)

        def part(launch: Launch) -> Range:
            cells = source.read(launch)
            height, width = cells.shape
            if line is None or not 0 <= line[1] < cells.shape[not line[0]]:
                return cells
            return cells.part(line[1], 0, 1, width) if line[0] else cells.part(0, line[1], height, 1)

        table = FedTable(frame, (source, line), lambda launch: _used_cells(launch, part(launch)))
        if slides(lowering, self._node):
            return table.word(b.add(stretch(lowering, [self._node])[0], b.add(row, column)))
        if line:
            return table.word(column if line[0] else row)
        if self.width.constant == 1 or self.height.constant == 1:
            return table.word(row if self.width.constant == 1 else column)
        stride = frame.feeds.real((source, "stride"), lambda launch: _filled_shape(part(launch))[1])
        return b.select(b.lt(column, stride), table.word(b.add(b.mul(row, stride), column)), b.word(BLANK))


def varying_range(lowering: Lowering, node: syntax.Node, matrix: bool) -> SymbolicRange:
    """A range to loop over. A calculated reference has no shape that a program could know."""
    frame = lowering.frame
    is_array = (matrix or frame.arrays) and array_operands(node, frame.functions, frame.arrays)
    if type(node) not in (Area, ArrayLiteral) and not (is_array or array_expression(node, frame.functions)):
        raise NotCompilable("its range is calculated")
    return lowering.range(node, matrix)


def _extent(lowering: Lowering, source: KnownRange, axis: int) -> Expr:
    return lowering.frame.feeds.real((source, "extent", axis), lambda launch: source.read(launch).shape[axis])


def _filled_shape(cells: Range) -> tuple[int, int]:
    return cells.used_shape if cells.fill is None else cells.shape


def _used_cells(launch: Launch, cells: Range) -> Span:
    """In row order. A stored column is read where it lies."""
    height, width = shape = _filled_shape(cells)
    if isinstance(cells, Reference) and width == 1 and height:
        return cells.sheet.span(cells.part(0, 0, height, 1).rect)
    try:
        index = own_index(cells, launch.book, shape)
    except CellError:
        raise Unsuitable from None
    return index.remember(Span, lambda: Span.of(index.boxes))
