"""Units: the nodes of the dependency graph. Each is a group, or the pieces of a typed-over column."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from formulacl.formula.nodes import Operation
from formulacl.plan.analysis import Analysis
from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.sheet import Sheet

LONGEST_HOLE = 8
ROWS_PER_HOLE = 32  # with fewer, the pieces are not worth joining
_NO_HOLES: frozenset[int] = frozenset()


class Unit:
    """`holes` are the rows of `rect` that hold constants or nothing, in place of the formula."""

    __slots__ = ("analysis", "filled", "group", "holes", "rect", "sheet")

    def __init__(self, sheet: int, group: Group, analysis: Analysis) -> None:
        self.sheet, self.group, self.analysis = sheet, group, analysis
        self.rect, self.filled, self.holes = group.rect, group.kind.is_filled, _NO_HOLES

    @property
    def spills(self) -> bool:
        return self.group.kind is Kind.SPILL

    @property
    def may_outgrow(self) -> bool:
        """Whether it is filled, and a cell of it may turn out to spill."""
        return type(tree := self.analysis.tree) is Operation and tree.operator == "{#}"


class Part(NamedTuple):
    """Some cells of a unit. An array formula is never divided."""

    unit: Unit
    rect: Rect

    @property
    def size(self) -> int:
        unit, (top, left, bottom, right) = self
        holes = sum(top <= row < bottom for row in unit.holes) if unit.holes else 0
        return (bottom - top - holes) * (right - left)

    @property
    def origin(self) -> Rect:
        """The cells from which the formula's relative references count."""
        return self.rect if self.unit.filled else Rect.cell(self.rect.top, self.rect.left)

    def cells(self) -> Iterator[tuple[int, int]]:
        holes = self.unit.holes
        return (cell for cell in self.rect.cells() if cell[0] not in holes) if holes else self.rect.cells()

    def pieces(self) -> list[Rect]:
        """Its rectangle without the holes."""
        top, left, bottom, right = self.rect
        cuts = [top - 1, *sorted(row for row in self.unit.holes if top <= row < bottom), bottom]
        return [Rect(up + 1, left, low, right) for up, low in itertools.pairwise(cuts) if low - up > 1]

    def strips(self, down: bool) -> list[Part]:
        """Its columns if `down`, otherwise its rows."""
        top, left, bottom, right = self.rect
        if not self.unit.filled:
            return [self]
        if down:
            return [Part(self.unit, Rect(top, column, bottom, column + 1)) for column in range(left, right)]
        rows = [row for row in range(top, bottom) if row not in self.unit.holes]
        return [Part(self.unit, Rect(row, left, row + 1, right)) for row in rows]


def find_units(sheet: Sheet, analysis_of: Callable[[int, Group], Analysis]) -> list[Unit]:
    return with_holes(
        sheet, [Unit(sheet.index, group, analysis_of(sheet.index, group)) for group in sheet.groups]
    )


def with_holes(sheet: Sheet, units: list[Unit]) -> list[Unit]:
    """The units of a sheet, with the pieces of each typed-over column joined."""
    units.sort(key=lambda unit: unit.rect.left << 32 | unit.rect.top)
    joined: list[Unit] = []
    start = 0
    for end, (upper, lower) in enumerate(itertools.zip_longest(units, units[1:]), 1):
        if not (lower and _continues(sheet, upper, lower)):
            joined += _joined(units[start:end]) if end - start > 1 else (upper,)
            start = end
    return joined


def _joined(pieces: list[Unit]) -> list[Unit]:
    """The pieces of one column as a unit with holes, if they are long enough."""
    first, rect = pieces[0], pieces[0].rect.hull(pieces[-1].rect)
    if len(pieces) > rect.height // ROWS_PER_HOLE + 1:
        return pieces
    gaps = itertools.pairwise(pieces)
    first.holes = frozenset(row for up, low in gaps for row in range(up.rect.bottom, low.rect.top))
    first.rect = rect
    return [first]


def _continues(sheet: Sheet, upper: Unit, lower: Unit) -> bool:
    above, below = upper.rect, lower.rect
    return (
        below.bottom - above.top > 2
        and below.top - above.bottom <= LONGEST_HOLE
        and above.left == below.left
        and above.right == below.right
        and upper.filled
        and lower.filled
        and not upper.analysis.problem
        and upper.analysis.tree == lower.analysis.tree
        and not sheet.groups.overlapping(Rect(above.bottom, above.left, below.top, above.right))
    )
