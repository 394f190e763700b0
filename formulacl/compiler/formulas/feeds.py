"""Feeds: the buffers and scalars of a program, each with the recipe that supplies it at launch.

Positions, sizes and texts reach a program only as feeds, so one program serves every formula of its pattern.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar

from formulacl.compiler.executor import Executor
from formulacl.compiler.ir import Expr, Flag, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.formula import nodes as syntax
from formulacl.functions.core.context import Context
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Range, Union
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.column import Span
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import Boxes, number_box

T = TypeVar("T")


class Unsuitable(Exception):
    """Raised by a recipe: today's values do not fit the program, so the host calculates these cells."""


def one_value(operand: Any) -> Any:
    if isinstance(operand, Range):
        if type(operand) is Union or operand.shape != (1, 1):
            raise Unsuitable
        return operand[0, 0]
    if callable(operand):
        raise Unsuitable
    return operand


class Launch(Protocol):
    """The cells for which a program is launched, one to a lane.

    A recipe names parts of the formula that was lowered. The launch finds their counterparts in its own.
    """

    book: Book
    sheet: Sheet
    rect: Rect
    down: bool
    executor: Executor

    @property
    def context(self) -> Context: ...

    def node(self, lowered: syntax.Node) -> syntax.Node: ...

    def covered(self, area: syntax.Area) -> tuple[Sheet, Rect]:
        """All that the reference meets, over all lanes."""

    def at(self, area: syntax.Area, lane: int = 0) -> Rect: ...

    def closure(self, node: syntax.Node, array: bool = False) -> Callable[[], Any]:
        """Of a node of the launch's own formula."""

    def evaluated(self, closure: Callable[[], Any], lanes: Sequence[int]) -> list[Any]: ...

    def operand(self, node: syntax.Node, array: bool = False) -> Any:
        """What the host makes of it in the first lane: a value or a Range."""

    def box(self, node: syntax.Node) -> int:
        """The same, where it must be one value."""

    def boxes(self, node: syntax.Node) -> Boxes:
        """Its value in each lane, calculated once for each distinct input."""

    def scratch(self) -> Span:
        """Room for one word in each lane."""

    def typed_over(self) -> Boxes:
        """The constants in the strip's holes, and PENDING where its formula stands."""

    def text_table(self, flag: Flag) -> Span:
        """A word for each text of the pool. It is empty until a run has raised the flag."""

    def summary(self, node: syntax.Node, pool: type[Numbers], measure: str) -> int:
        """The box of one measure (see `Run`) of a range or an array that is the same in every lane."""

    def remember(self, key: Hashable, build: Callable[[], T]) -> T:
        """Work that several recipes of one launch share."""


class OverPool(NamedTuple):
    """The key of a table over the string pool. It is supplied last, since other feeds may add texts."""

    key: Hashable


class Feeds:
    """Equal keys share a slot. A recipe gets the launch of the `member` that was being lowered."""

    def __init__(self, builder: Builder) -> None:
        self._b = builder
        self.member = 0
        self.buffers: dict[Hashable, tuple[int, int, Callable[[Launch], Span]]] = {}
        self.scalars: dict[Hashable, tuple[int, int, Callable[[Launch], int]]] = {}

    def buffer(self, key: Hashable, supply: Callable[[Launch], Span]) -> int:
        """Gives the slot."""
        return self.buffers.setdefault(key, (len(self.buffers), self.member, supply))[0]

    def word(self, key: Hashable, supply: Callable[[Launch], int]) -> Expr:
        slot = self.scalars.setdefault(key, (len(self.scalars), self.member, supply))[0]
        return self._b.scalar(slot)

    def real(self, key: Hashable, supply: Callable[[Launch], float]) -> Expr:
        return self._b.op(Op.AS_REAL, self.word(key, lambda launch: number_box(supply(launch))))

    @contextmanager
    def tentative(self) -> Iterator[None]:
        """If the code raises, its feeds and its IR are taken back."""
        buffers, scalars = len(self.buffers), len(self.scalars)
        try:
            with self._b.tentative():
                yield
        except Exception:
            while len(self.buffers) > buffers:
                self.buffers.popitem()
            while len(self.scalars) > scalars:
                self.scalars.popitem()
            raise

    def bind(self, launches: Sequence[Launch]) -> tuple[list[Span], list[int]]:
        scalars = [supply(launches[member]) for _, member, supply in self.scalars.values()]
        feeds = sorted(self.buffers.items(), key=lambda feed: isinstance(feed[0], OverPool))
        spans = {slot: supply(launches[member]) for _, (slot, member, supply) in feeds}
        return [spans[slot] for slot in range(len(spans))], scalars
