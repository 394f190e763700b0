"""Whether a function's body compiles, found by translating it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from formulacl.compiler.builder import Builder
from formulacl.compiler.ir import Node, NotCompilable, Type
from formulacl.compiler.symbolic import SymbolicContext, SymbolicNumbers, SymbolicRange
from formulacl.compiler.translate import inline
from formulacl.functions.core.declaration import REQUIRED, SCALARS, Function, Parameter, Takes


class _Unknown(SymbolicRange, SymbolicNumbers, SymbolicContext):
    """An argument of which nothing is known."""

    date1904 = False

    def __init__(self, builder: Builder, items: Type) -> None:
        self._builder, self._items = builder, items
        self.height, self.width = self.node(), self.node()

    def node(self, type: Type = Type.REAL) -> Node:
        return self._builder.fresh("lane", type)

    def at(self, row: Node, column: Node) -> Node:
        return self.node(Type.WORD)

    def each(self, visit: Callable[[Node], None]) -> None:
        self._builder.repeat(lambda _: self.node(Type.MASK), lambda _: visit(self.node(self._items)))

    def flat(self) -> tuple[int, Node, Node]:
        return 0, self.node(), self.node()

    count = total = least = greatest = squared_deviations = now = row = column = random = node


def _argument(builder: Builder, parameter: Parameter) -> Any:
    takes = parameter.takes
    if takes is Takes.TEXT and parameter.default is not REQUIRED:
        return None
    if takes in (Takes.RANGE, Takes.MATRIX, Takes.POOLED):
        return _Unknown(builder, Type.REAL if takes is Takes.POOLED else Type.WORD)
    if takes is Takes.TEXT or (takes not in SCALARS and takes is not Takes.OPERAND):
        raise NotCompilable(
            f"its parameter `{parameter.name}` takes {'text' if takes is Takes.TEXT else 'a formula'}"
        )
    types = {Takes.LOGICAL: Type.MASK, Takes.VALUE: Type.WORD, Takes.OPERAND: Type.WORD}
    return builder.fresh("lane", types.get(takes, Type.REAL))


def why_on_host(function: Function) -> str | None:
    """What keeps the function's body out of kernels, or None if nothing does."""
    builder = Builder()
    try:
        context = [_Unknown(builder, Type.REAL)] * function.takes_context
        arguments = [
            _argument(builder, parameter) for parameter in (*function.parameters, *function.repeated)
        ]
        inline(builder, function, [*context, *arguments])
    except NotCompilable as error:
        return str(error)
    return None


def runs_on_device(function: Function) -> bool:
    return why_on_host(function) is None
