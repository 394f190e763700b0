"""Whether a function's body compiles, found by translating it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.python import inline
from formulacl.compiler.queries.dispatch import FORMS
from formulacl.compiler.symbolic import SymbolicContext, SymbolicNumbers, SymbolicRange
from formulacl.functions.core.declaration import REQUIRED, Function, Parameter, Takes


class _Unknown:
    """An argument of which nothing is known."""

    def __init__(self, builder: Builder, items: Type = Type.REAL) -> None:
        self._builder, self._items = builder, items
        self.height, self.width = self.real(), self.real()

    def real(self) -> Expr:
        return self._builder.opaque(Type.REAL)

    def at(self, row: Expr, column: Expr) -> Expr:
        return self._builder.opaque(Type.WORD)

    def each(self, visit: Callable[[Expr], None]) -> None:
        builder = self._builder
        builder.repeat(
            lambda index: builder.lt(index, self.height), lambda _: visit(builder.opaque(self._items))
        )

    def flat(self) -> tuple[int, Expr, Expr]:
        return 0, self.real(), self.real()

    count = total = last = least = greatest = squared_deviations = squares = product = real
    now = row = column = random = real


class _UnknownRange(_Unknown, SymbolicRange):
    pass


class _UnknownNumbers(_Unknown, SymbolicNumbers):
    pass


class _UnknownContext(_Unknown, SymbolicContext):
    date1904 = False


def _argument(builder: Builder, parameter: Parameter) -> Any:
    takes = parameter.takes
    if takes is Takes.TEXT and parameter.default is not REQUIRED:
        return None
    if takes in (Takes.TEXT, Takes.LAZY, Takes.LAMBDA, Takes.OPERAND):
        taken = "text" if takes is Takes.TEXT else "references or LAMBDAs"
        raise NotCompilable(f"its parameter `{parameter.name}` takes {taken}")
    if takes in (Takes.RANGE, Takes.MATRIX):
        return _UnknownRange(builder, Type.WORD)
    if takes is Takes.POOLED:
        return _UnknownNumbers(builder)
    if takes in (Takes.VALUE, Takes.STRICT_VALUE):
        return builder.opaque(Type.WORD)
    return builder.opaque(Type.MASK if takes is Takes.LOGICAL else Type.REAL)


@functools.lru_cache(maxsize=1024)
def _why_builtin_on_host(function: Function) -> str | None:
    return None if function.form in FORMS else _why_body_fails(function)


def why_on_host(function: Function) -> str | None:
    """What keeps the function's body out of kernels, or None if nothing does."""
    return _why_builtin_on_host(function) if function.builtin else _why_body_fails(function)


def _why_body_fails(function: Function) -> str | None:
    builder = Builder()
    try:
        context = [_UnknownContext(builder)] * function.takes_context
        arguments = [
            _argument(builder, parameter) for parameter in (*function.parameters, *function.repeated)
        ]
        inline(builder, function, [*context, *arguments])
    except NotCompilable as error:
        return str(error)
    return None


def runs_on_device(function: Function) -> bool:
    return why_on_host(function) is None
