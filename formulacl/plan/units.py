"""Units: the nodes of the dependency graph. Each is a group, or the pieces of a typed-over column."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from formulacl.plan.analysis import Analysis
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.sheet import Sheet

_LONGEST_HOLE = 8
_WORTH_JOINING = 32  # rows for each hole


class Unit:
    """`holes` are the rows of `rect` that hold constants or nothing, in place of the formula."""

    __slots__ = ("analysis", "group", "holes", "rect", "sheet")

    def __init__(self, sheet: int, group: Group, analysis: Analysis) -> None:
        self.sheet, self.group, self.analysis = sheet, group, analysis
        self.rect = group.rect
        self.holes: frozenset[int] = frozenset()

    @property
    def filled(self) -> bool:
        return self.group.kind is Kind.FILLED

    @property
    def spills(self) -> bool:
        return self.group.kind is Kind.SPILL


class Part(NamedTuple):
    """Some cells of a unit. An array formula is never divided."""

    unit: Unit
    rect: Rect

    @property
    def size(self) -> int:
        top, _, bottom, _ = self.rect
        return self.rect.size - self.rect.width * sum(top <= row < bottom for row in self.unit.holes)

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
    units = [Unit(sheet.index, group, analysis_of(sheet.index, group)) for group in sheet.groups]
    units.sort(key=lambda unit: (unit.rect.left, unit.rect.top))
    joined: list[Unit] = []
    start = 0
    for end in range(1, len(units) + 1):
        if end < len(units) and _continues(sheet, units[end - 1], units[end]):
            continue
        pieces, start = units[start:end], end
        first, rect = pieces[0], pieces[0].rect.hull(pieces[-1].rect)
        if 1 < len(pieces) <= rect.height // _WORTH_JOINING + 1:
            gaps = itertools.pairwise(pieces)
            first.holes = frozenset(row for up, low in gaps for row in range(up.rect.bottom, low.rect.top))
            first.rect, pieces = rect, [first]
        joined += pieces
    return joined


def _continues(sheet: Sheet, upper: Unit, lower: Unit) -> bool:
    above, below = upper.rect, lower.rect
    return (
        above.left == below.left
        and above.right == below.right
        and below.top - above.bottom <= _LONGEST_HOLE
        and below.bottom - above.top > 2
        and upper.filled
        and lower.filled
        and not upper.analysis.problem
        and upper.analysis.tree == lower.analysis.tree
        and not sheet.group_index.overlapping(Rect(above.bottom, above.left, below.top, above.right))
    )
