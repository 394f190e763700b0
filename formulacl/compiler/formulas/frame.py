"""A frame says where the lanes of a program stand on the sheet, and so where their references point."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from formulacl.compiler.costs import LOOP_BUDGET, LOOPED_CELLS
from formulacl.compiler.formulas import recipes
from formulacl.compiler.formulas.coercions import Coercions
from formulacl.compiler.formulas.feeds import Feeds, Launch
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.formulas.movement import moves, moving_ends
from formulacl.compiler.formulas.pools import Run
from formulacl.compiler.formulas.rewriting import is_volatile
from formulacl.compiler.ir import Expr, NotCompilable, Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.symbolic import SymbolicContext, SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Call
from formulacl.formula.reads import covered
from formulacl.functions.core.context import cell_key
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.pooled import Numbers
from formulacl.sheet.address import ROWS, Rect
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK


class Member(NamedTuple):
    """A strip of cells that a program calculates."""

    sheet: int
    rect: Rect
    tree: syntax.Node
    holes: bool = False
    arrays: bool = False  # an array formula in a single cell


class NotReady(Exception):
    """The formula reads, from memory, cells that this same program calculates."""


class Frame(SymbolicContext):
    member: Member  # the one being lowered
    arrays = False  # whether the formula is an array formula
    hoists = True  # whether the host works out the parts that do not vary

    def __init__(
        self, lower_call: Lowerer, functions: Mapping[str, Function], date1904: bool, down: bool
    ) -> None:
        self.lower_call, self.functions, self.date1904 = lower_call, functions, date1904
        self.down, self.b = down, Builder()
        self.feeds = Feeds(self.b)
        self.coerce = Coercions(self.b, self.feeds)
        self._draws = self.b.variable(self.b.const(0.0))
        self.members: list[Member] = []
        self.shapes: set[str] = set()  # for `explain`
        self.offset = self.b.const(0.0)  # what a load adds to the lane

    @abstractmethod
    def cell(self, area: syntax.Area) -> Expr:
        """The value of a reference to one cell."""

    @abstractmethod
    def range(self, area: syntax.Area) -> SymbolicRange: ...

    @abstractmethod
    def run(self, area: syntax.Area, pool: type[Numbers]) -> Run: ...

    @abstractmethod
    def hosted(self, node: syntax.Node) -> Expr:
        """The box that the host calculates for a part of the formula."""

    @abstractmethod
    def for_each_lane(self, key: Hashable, supply: Callable[[Launch], Span]) -> Expr:
        """A word that the host supplies for each lane."""

    @abstractmethod
    def scans(self, node: syntax.Node) -> bool:
        """Whether it is a long range that slides, or an array made from such. If so, it is claimed."""

    def resumes(self, area: syntax.Area) -> bool:
        """Whether it is one line of cells, and begins with those that it held in the round before."""
        return False

    @abstractmethod
    def reduced(self, node: syntax.Node, pool: type[Numbers]) -> Run | None:
        """A long array expression that is the same in every lane, if there is a better way than a loop."""

    @property
    def position(self) -> Expr:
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
        """Whether it may differ between lanes, or between the rounds of a loop over cells."""
        return is_volatile(node, self.functions) or (
            self.member.rect.size > 1 and moves(node, self.down, self.functions)
        )

    def claim(self, node: syntax.Node) -> None:
        """Call before feeding anything made from the cells that it reads. Raises if they are not ready."""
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
        """None if it changes from cell to cell."""
        first, last = self.moving(area)
        return (self.first(area).height, self.first(area).width) if first == last else None

    def corners(self, area: Area) -> tuple[Expr, Expr, Expr, Expr]:
        """The top, left, bottom and right of a reference on its sheet, as in a `Rect`."""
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

    def _own(self, along: bool, side: int) -> Expr:
        start = self.feeds.real(self._key("own", side), lambda launch: launch.rect[side])
        return self.b.add(start, self.position) if along else start

    def row(self) -> Expr:
        return self._own(self.down, 0)

    def column(self) -> Expr:
        return self._own(not self.down, 1)

    def slides(self, area: Area) -> bool:
        """Whether it varies only by moving along one line of cells, which the program does not write."""
        breadth = self.first(area).width if self.down else self.first(area).height
        return breadth == 1 and any(self.moving(area)) and not self._must_loop(area)

    def afford(self, cells: int) -> None:
        """Raise NotCompilable if a loop over so many cells in every lane would lose to the host."""
        lanes = self.member.rect.size
        repeats_itself = lanes > 1 and not self.varies(self.member.tree)
        if cells > LOOPED_CELLS * 16 and (cells * lanes > LOOP_BUDGET or repeats_itself):
            raise NotCompilable("a loop over so long a range in every row would be slower than the host")

    def now(self) -> Expr:
        return self.feeds.real("now", lambda launch: launch.context.now)

    def random(self) -> Expr:
        b = self.b
        sheet = self.feeds.real(self._key("sheet"), lambda launch: cell_key(launch.sheet.index, 0, 0))
        seed = self.feeds.word("seed", lambda launch: (launch.context.seed + 2**63) % 2**64 - 2**63)
        key = b.add(b.add(sheet, b.mul(self.column(), cell_key(0, 0, 1))), self.row())
        laps = b.op(Op.FLOOR, b.mul(self.row(), 1 / ROWS))
        key = b.add(key, b.mul(laps, float(cell_key(0, ROWS, 0) - ROWS)))
        index = b.read(self._draws)
        b.write(self._draws, b.add(index, 1.0), b.active)
        return b.op(Op.DRAW, seed, key, index)

    def outcome(self, build: Callable[[], Expr]) -> tuple[Expr, Expr]:
        """Calculate one cell. Gives its value, in which a blank has become 0, and its error box or 0."""
        b = self.b
        b.write(self._draws, b.const(0.0))
        value, error = b.attempt(build)
        return (b.select(b.eq(value, BLANK), b.word(0), value) if value.type is Type.WORD else value), error
