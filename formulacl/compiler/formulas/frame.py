"""A frame says what the lanes of a program are, and so how a formula's references are read."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping

from formulacl.compiler.formulas.coercions import Coercions
from formulacl.compiler.formulas.feeds import Feeds, Site
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.formulas.pools import Run
from formulacl.compiler.ir import Node, Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.symbolic import SymbolicContext, SymbolicRange
from formulacl.formula import nodes as syntax
from formulacl.functions.core.context import cell_key
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.pooled import Numbers
from formulacl.sheet.address import ROWS
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK


class Frame(SymbolicContext):
    arrays = False  # whether the formula is an array formula
    hoists = True  # whether the host works out the parts that do not vary

    def __init__(
        self, lower_call: Lowerer, functions: Mapping[str, Function], date1904: bool, b: Builder | None = None
    ) -> None:
        self.lower_call, self.functions, self.date1904 = lower_call, functions, date1904
        self.b = b or Builder()
        self.feeds = Feeds(self.b)
        self.coerce = Coercions(self.b, self.feeds)
        self._draws = self.b.variable(self.b.const(0.0))

    @abstractmethod
    def varies(self, node: syntax.Node) -> bool:
        """Whether it may differ between lanes, or between the rounds of a loop over cells."""

    @abstractmethod
    def claim(self, node: syntax.Node) -> None:
        """Call before feeding anything made from the cells that it reads. Raises if they are not ready."""

    @abstractmethod
    def cell(self, area: syntax.Area) -> Node:
        """The value of a reference to one cell."""

    @abstractmethod
    def shape(self, area: syntax.Area) -> tuple[int, int] | None:
        """None if it changes from cell to cell."""

    @abstractmethod
    def range(self, area: syntax.Area) -> SymbolicRange: ...

    @abstractmethod
    def run(self, area: syntax.Area, pool: type[Numbers]) -> Run: ...

    @abstractmethod
    def hosted(self, node: syntax.Node) -> Node:
        """The box that the host calculates for a part of the formula."""

    @abstractmethod
    def corners(self, area: syntax.Area) -> tuple[Node, Node, Node, Node]:
        """The top, left, bottom and right of a reference on its sheet, as in a `Rect`."""

    def slides(self, area: syntax.Area) -> bool:
        """Whether it varies only by moving along one line of cells, which the program does not write."""
        return False

    def for_each_lane(self, key: Hashable, supply: Callable[[Site], Span]) -> Node:
        """A word that the host supplies for each lane. Only frames in which ranges slide have them."""
        raise NotImplementedError

    def scans(self, node: syntax.Node) -> bool:
        """Whether it is a long range that slides, or an array made from such. If so, it is claimed."""
        return False

    def resumes(self, area: syntax.Area) -> bool:
        """Whether it is one line of cells, and begins with those that it held in the round before."""
        return False

    def afford(self, cells: int) -> None:
        """Raise NotCompilable if a loop over so many cells in every lane would lose to the host."""

    def reduced(self, node: syntax.Node, pool: type[Numbers]) -> Run | None:
        """A long array expression that is the same in every lane, if there is a better way than a loop."""
        return None

    def now(self) -> Node:
        return self.feeds.real("now", lambda site: site.context.now)

    def seed(self) -> Node:
        return self.feeds.word("seed", lambda site: (site.context.seed + 2**63) % 2**64 - 2**63)

    def sheet_key(self) -> Node:
        return self.feeds.real(("sheet", self.feeds.member), lambda site: cell_key(site.sheet.index, 0, 0))

    def random(self) -> Node:
        b = self.b
        key = b.add(b.add(self.sheet_key(), b.mul(self.column(), cell_key(0, 0, 1))), self.row())
        laps = b.op(Op.FLOOR, b.mul(self.row(), 1 / ROWS))
        key = b.add(key, b.mul(laps, float(cell_key(0, ROWS, 0) - ROWS)))
        index = b.read(self._draws)
        b.write(self._draws, b.add(index, 1.0), b.active)
        return b.op(Op.DRAW, self.seed(), key, index)

    def outcome(self, build: Callable[[], Node]) -> tuple[Node, Node]:
        """Calculate one cell. Gives its value, in which a blank has become 0, and its error box or 0."""
        b = self.b
        b.write(self._draws, b.const(0.0))
        value, error = b.attempt(build)
        return (b.select(b.eq(value, BLANK), b.word(0), value) if value.type is Type.WORD else value), error
