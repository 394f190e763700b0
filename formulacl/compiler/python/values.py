"""What a Python expression stands for while a body is translated.

A value that is known already is the Python object itself. A tuple may hold values of either sort.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from types import NoneType
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable
from formulacl.sheet.values import CellError

CELL_TYPES: tuple[type, ...] = (float, NoneType, str, bool, CellError)
ANY_CELL = frozenset(CELL_TYPES)


class Symbolic:
    """A value that is not known until the kernel runs."""

    __slots__ = ()
    description = "value"
    python_type: type | None = None

    def attribute(self, name: str) -> Any:
        raise NotCompilable(f"`.{name}` of a {self.description}")


class Number(Symbolic):
    """`kind` is None where it may be an int or a float. Without finite bounds it may also be NaN."""

    __slots__ = ("high", "kind", "low", "node")
    description = "number"

    def __init__(self, node: Expr, kind: type | None, low: float = -math.inf, high: float = math.inf) -> None:
        self.node, self.kind = node, kind
        self.low, self.high = (low, high) if -math.inf < low <= high < math.inf else (-math.inf, math.inf)

    @property
    def size(self) -> float:
        """A bound on the absolute value."""
        return max(-self.low, self.high)

    @property
    def finite(self) -> bool:
        return self.high < math.inf


class Truth(Symbolic):
    __slots__ = ("node",)
    description = "bool"

    def __init__(self, node: Expr) -> None:
        self.node = node


class Box(Symbolic):
    """A `Value` of one of these types. `float` there stands for a number of this `kind`, finite or not."""

    __slots__ = ("kind", "node", "types")
    description = "Value"

    def __init__(self, node: Expr, types: frozenset[type] = ANY_CELL, kind: type | None = float) -> None:
        self.node, self.types, self.kind = node, types, kind


class TypeOf(Symbolic):
    """The result of `type(value)`."""

    description = "type"

    def __init__(self, value: Any) -> None:
        self.value = value


class Method(Symbolic):
    """A call that the translator answers itself."""

    description = "function"

    def __init__(self, call: Callable[..., Any]) -> None:
        self.call = call


class Conflict(Symbolic):
    """Values that no one variable of a kernel can hold. That is harmless until it is used."""

    def __init__(self, first: Any, second: Any) -> None:
        found = next((value for value in (first, second) if isinstance(value, Conflict)), None)
        self.reason: str = (
            found.reason if found else f"a choice between a {describe(first)} and a {describe(second)}"
        )


class MaybeBound(Symbolic):
    """A name that has a value only in some lanes."""

    def __init__(self, value: Any, bound: Expr) -> None:
        self.value, self.bound = value, bound


UNBOUND = Symbolic()


class Unreachable(Exception):
    """No lane gets past this point."""


def is_known(value: Any) -> bool:
    return all(map(is_known, value)) if isinstance(value, tuple) else not isinstance(value, Symbolic)


def is_number(value: Any) -> bool:
    return isinstance(value, Number | int | float) and not isinstance(value, bool)


def is_truth(value: Any) -> bool:
    return isinstance(value, Truth | bool)


def fits_box(value: Any) -> bool:
    return isinstance(value, Number | Truth | Box | int | float | NoneType | CellError)


def describe(value: Any) -> str:
    if isinstance(value, Symbolic):
        return value.description
    return "number" if is_number(value) else "function" if callable(value) else type(value).__name__


def rebuilt(model: tuple[Any, ...], members: list[Any]) -> tuple[Any, ...]:
    """A tuple of the model's type, which may be a NamedTuple."""
    return tuple.__new__(type(model), members)
