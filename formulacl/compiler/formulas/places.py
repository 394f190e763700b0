"""Where the lanes of a strip stand on the sheet, and where their references point."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from formulacl.compiler.costs import (
    LOOP_BUDGET,
    LOOPED_CELLS,
)
from formulacl.compiler.formulas import recipes
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.formulas.movement import moves, moving_ends
from formulacl.compiler.formulas.rewriting import is_volatile
from formulacl.compiler.ir import Node, NotCompilable
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Call
from formulacl.formula.reads import covered
from formulacl.functions.core.declaration import Function
from formulacl.sheet.address import Rect


class Member(NamedTuple):
    """A strip of cells that a program calculates."""

    sheet: int
    rect: Rect
    tree: syntax.Node
    holes: bool = False
    arrays: bool = False  # an array formula in a single cell


class NotReady(Exception):
    """The formula reads, from memory, cells that this same program calculates."""


class PlacedFrame(Frame):
    member: Member  # the one being lowered

    def __init__(
        self, lower_call: Lowerer, functions: Mapping[str, Function], date1904: bool, down: bool
    ) -> None:
        super().__init__(lower_call, functions, date1904)
        self.down = down
        self.members: list[Member] = []
        self.shapes: set[str] = set()  # for `explain`
        self.offset = self.b.const(0.0)  # what a load adds to the lane

    @property
    def position(self) -> Node:
        """Of the cell, along its strip."""
        return self.b.lane()

    def _key(self, *parts: Hashable) -> Hashable:
        return self.feeds.member, *parts

    def moving(self, area: Area) -> tuple[bool, bool]:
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

    def _must_loop(self, area: Area) -> bool:
        return False

    def varies(self, node: syntax.Node) -> bool:
        return is_volatile(node, self.functions) or (
            self.member.rect.size > 1 and moves(node, self.down, self.functions)
        )

    def claim(self, node: syntax.Node) -> None:
        for each in syntax.walk(node):
            if self.members and (type(each) is syntax.Named or (type(each) is Area and self._written(each))):
                raise NotReady
            if self.members and type(each) is Call and (places := self.functions[each.name].stretched):
                self._claim_overrun([each.arguments[at] for at in places if at < len(each.arguments)])

    def _claim_overrun(self, ranges: list[syntax.Node]) -> None:
        """SUMIF and LOOKUP read on past the end of a range that is shorter than the one they search."""
        if len({self.shape(area) if type(area) is Area else area for area in ranges}) > 1:
            raise NotReady

    def first(self, area: Area) -> Rect:
        return area.corners.at(self.member.rect.top, self.member.rect.left)

    def shape(self, area: Area) -> tuple[int, int] | None:
        first, last = self.moving(area)
        return (self.first(area).height, self.first(area).width) if first == last else None

    def corners(self, area: Area) -> tuple[Node, Node, Node, Node]:
        b, along, mixed = self.b, 0 if self.down else 1, len(set(self.moving(area))) > 1
        ends = [
            self.feeds.real((area, side), functools.partial(recipes.coordinate, area, side, mixed))
            for side in range(4)
        ]
        for side, moving in zip((along, along + 2), self.moving(area), strict=True):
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
        breadth = self.first(area).width if self.down else self.first(area).height
        return breadth == 1 and any(self.moving(area)) and not self._must_loop(area)

    def afford(self, cells: int) -> None:
        lanes = self.member.rect.size
        repeats_itself = lanes > 1 and not self.varies(self.member.tree)
        if cells > LOOPED_CELLS * 16 and (cells * lanes > LOOP_BUDGET or repeats_itself):
            raise NotCompilable("a loop over so long a range in every row would be slower than the host")
