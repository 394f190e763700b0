"""A function's body as a program of its own, for native/calls.hpp to run on one set of arguments.

In buffer 0 it stores its result, and then its error: 0 for none, or PENDING where only Python can answer. The
first scalars are the measures of the pooled numbers, which buffer 1 lists. Then each other argument has a
scalar and a buffer: its value, coerced already, or a range's width and its cells in row order.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from formulacl.compiler.formulas.grids import Grid
from formulacl.compiler.ir import Expr, NotCompilable, Op, Program, Type, nodes
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.python import inline
from formulacl.compiler.symbolic import SymbolicContext, SymbolicNumbers
from formulacl.functions.core.declaration import REQUIRED, Function, Parameter, Takes
from formulacl.functions.core.pooled import BLOCK
from formulacl.sheet.values import LOGICAL, PENDING

RESULT, _POOLED_NUMBERS = 0, 1
_MEASURES = ("count", "total", "least", "greatest", "last")
# Python has these of its own, so a cell's last digit would change once its function was translated.
_UNLIKE_PYTHON = frozenset({Op.LGAMMA, Op.TGAMMA, Op.HYPOT})


class LoweredCall(NamedTuple):
    program: Program
    lists_pool: bool
    gives_number: bool  # which need not be finite


class DateSystem(SymbolicContext):
    """All that a function may know of its cell, where it is called apart from its formula."""

    def __init__(self, date1904: bool) -> None:
        self.date1904 = date1904

    def _refuse(self) -> NoReturn:
        raise NotCompilable("it asks where or when it runs")

    now = row = column = random = _refuse


class _Pooled(SymbolicNumbers):
    def __init__(self, b: Builder) -> None:
        self._b = b

    def _measure(self, name: str) -> Expr:
        return self._b.op(Op.AS_REAL, self._b.scalar(_MEASURES.index(name)))

    def count(self) -> Expr:
        return self._measure("count")

    def total(self) -> Expr:
        return self._measure("total")

    def least(self) -> Expr:
        return self._measure("least")

    def greatest(self) -> Expr:
        return self._measure("greatest")

    def last(self) -> Expr:
        return self._measure("last")

    def each(self, visit: Callable[[Expr], None]) -> None:
        b = self._b

        def item(index: Expr) -> None:
            visit(b.op(Op.AS_REAL, b.gather(_POOLED_NUMBERS, index)))

        b.repeat(lambda index: b.lt(index, self.count()), item)

    def _folded(self, start: float, step: Callable[[Expr, Expr], Expr]) -> Expr:
        b = self._b
        b.defer(b.lt(float(BLOCK), self.count()))  # longer runs are added up in blocks
        result = b.variable(b.const(start))
        self.each(lambda number: b.write(result, step(b.read(result), number), b.active))
        return b.read(result)

    def squares(self) -> Expr:
        return self._folded(0.0, lambda total, x: self._b.add(total, self._b.mul(x, x)))

    def product(self) -> Expr:
        return self._folded(1.0, self._b.mul)

    def squared_deviations(self) -> Expr:
        b, count = self._b, self.count()
        mean = b.op(Op.DIV, self.total(), b.select(b.lt(count, 1.0), 1.0, count))
        return self._folded(0.0, lambda total, x: b.add(total, b.mul(b.sub(x, mean), b.sub(x, mean))))


def lower_call(function: Function, omitted: tuple[bool, ...], date1904: bool) -> LoweredCall | None:
    b = Builder(exact=True)

    def failure() -> Expr:
        """Only Python can give the traceback for a plugin's warning."""
        return b.read(b.error) if function.builtin else b.select(b.active, b.word(0), b.word(PENDING))

    if (gives_number := stored_call(b, function, omitted, DateSystem(date1904), failure)) is None:
        return None
    call = as_subroutine(b, own_scalars(function, len(omitted)), 0, gives_number)
    return None if any(node.op in _UNLIKE_PYTHON for node in nodes(call.program.body)) else call


def own_scalars(function: Function, count: int) -> int:
    """Of a call with so many arguments."""
    return len(_MEASURES) + sum(function.parameter_at(at).takes is not Takes.POOLED for at in range(count))


def stored_call(
    b: Builder,
    function: Function,
    omitted: tuple[bool, ...],
    context: SymbolicContext,
    failure: Callable[[], Expr],
) -> bool | None:
    """Stores the body's outcome. Says whether it gives a number, or None if it cannot compile."""
    arguments: list[Any] = [context] * function.takes_context
    try:
        for position, is_omitted in enumerate(omitted):
            parameter = function.parameter_at(position)
            if parameter.takes is Takes.POOLED:
                arguments.append(_Pooled(b))
                break
            if is_omitted and parameter.default is REQUIRED:
                return None
            arguments.append(None if is_omitted else _argument(b, parameter, position))
        result = inline(b, function, arguments, native=False)
    except NotCompilable:
        return None
    gives_number = result.type is Type.REAL
    if result.type is Type.MASK:
        result = b.select(result, b.word(LOGICAL + 1), b.word(LOGICAL))
    failed = b.select(b.read(b.deferred), b.word(PENDING), failure())
    for place, word in enumerate((b.op(Op.AS_WORD, result) if gives_number else result, failed)):
        b.store(RESULT, b.const(place), word)
    return gives_number


def as_subroutine(b: Builder, own: int, more: int, gives_number: bool) -> LoweredCall:
    """With its `own` scalars, and so many more."""
    program = b.finish(_POOLED_NUMBERS + 1 + own - len(_MEASURES), own + more)
    lists_pool = any(node.op is Op.GATHER and node.slot == _POOLED_NUMBERS for node in nodes(program.body))
    return LoweredCall(program, lists_pool, gives_number)


def _argument(b: Builder, parameter: Parameter, position: int) -> Any:
    word, takes = b.scalar(len(_MEASURES) + position), parameter.takes
    number = b.op(Op.AS_REAL, word)
    if takes in (Takes.NUMBER, Takes.STRICT_NUMBER):
        return number
    if takes in (Takes.INTEGER, Takes.STRICT_INTEGER):
        return b.op(Op.TRUNC, number)
    if takes is Takes.LOGICAL:
        return b.eq(word, LOGICAL + 1)
    if takes in (Takes.VALUE, Takes.STRICT_VALUE):
        return word
    if takes not in (Takes.RANGE, Takes.MATRIX):
        raise NotCompilable("it takes text, references or LAMBDAs")
    slot = _POOLED_NUMBERS + 1 + position

    def read(row: Expr, column: Expr) -> Expr:
        return b.gather(slot, b.add(b.mul(row, number), column))

    return Grid(b, b.op(Op.DIV, b.length(slot), number), number, read)
