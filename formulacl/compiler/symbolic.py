"""What a function body receives while it is being translated, in place of real arguments.

A scalar is an IR node: a REAL for `float` and `int`, a MASK for `bool`, a WORD box for `Value`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from formulacl.compiler.ir import Expr


class SymbolicRange(ABC):
    """A `Range`. Its shape may differ from lane to lane."""

    height: Expr
    width: Expr

    @abstractmethod
    def at(self, row: Expr, column: Expr) -> Expr:
        """The box of a cell. Outside the range it is harmless, but meaningless."""

    @abstractmethod
    def each(self, visit: Callable[[Expr], None]) -> None:
        """Build a loop over the boxes in row order, with `Builder.repeat`."""

    @abstractmethod
    def flat(self) -> tuple[int, Expr, Expr]:
        """A buffer's slot, a start and a length, where the cells lie in row order: for `native`."""


class SymbolicNumbers(ABC):
    """A `Numbers`. Lanes with an error in it have failed already. All results are REAL."""

    @abstractmethod
    def each(self, visit: Callable[[Expr], None]) -> None: ...

    @abstractmethod
    def count(self) -> Expr: ...

    @abstractmethod
    def total(self) -> Expr: ...

    @abstractmethod
    def last(self) -> Expr: ...

    @abstractmethod
    def least(self) -> Expr: ...

    @abstractmethod
    def greatest(self) -> Expr: ...

    @abstractmethod
    def squared_deviations(self) -> Expr: ...

    @abstractmethod
    def squares(self) -> Expr: ...

    @abstractmethod
    def product(self) -> Expr: ...


class StandIn:
    """In place of long ranges that a body only hands to helpers, as their first argument.

    An answer gets the helper's other arguments, with REALs for numbers. It gives REALs too, or a stand-in.
    """

    def __init__(self, answers: Mapping[Any, Callable[..., Any]]) -> None:
        self.answers = answers


class SymbolicContext(ABC):
    """A `Context`. All results are REAL."""

    date1904: bool

    @abstractmethod
    def now(self) -> Expr: ...

    @abstractmethod
    def row(self) -> Expr: ...

    @abstractmethod
    def column(self) -> Expr: ...

    @abstractmethod
    def random(self) -> Expr: ...
