"""Forms: functions that are lowered as a whole, because inlining their bodies would be wrong or slow.

A form gets the `Lowering` and the call, and gives a value (see coercions.py). It lowers the arguments that
it wants with `value`, `number`, `logical` or `boxed`, in order, so that the left error wins. For an argument
that does not `frame.varies`, it may `frame.claim` it and then ask `frame.feeds` for scalars and tables, whose
recipes read it with `launch.operand` at each launch. The program may be reused for other formulas of the same
pattern, so only literals, `frame.shape` and which corners are fixed may decide its code.

A form that raises NotCompilable is undone, and the host calculates that call once for each distinct input.
`b.defer` leaves single lanes to the host, and a recipe that raises Unsuitable leaves it the whole launch.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from formulacl.compiler.ir import Expr, NotCompilable, Op, Type
from formulacl.formula import nodes as syntax
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.traits import POSITIONS, Form
from formulacl.sheet.values import BLANK, ERROR, CellError, error_box

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering

Lowerer = Callable[["Lowering", syntax.Call], Expr]
_Case = tuple[Callable[[], Expr], syntax.Node]


def _first_case(lowering: Lowering, cases: Sequence[_Case], otherwise: syntax.Node) -> Expr:
    """The result of the first case whose test holds. No other is calculated."""
    b, outer = lowering.b, lowering.b.active
    taken: list[tuple[Expr, Expr]] = []
    finished, failures = b.false, False
    for test, result in (*cases, (lambda: b.true, otherwise)):
        waiting = b.active
        condition = test()
        failures |= b.active is not waiting
        rest = b.both(b.active, b.negate(condition))
        entering = b.active = b.both(b.active, condition)
        with b.when(entering):
            taken.append((condition, lowering.value(result)))
        failures |= b.active is not entering
        finished, b.active = b.either(finished, b.active), rest
    b.active = finished if failures else outer
    raises = [type(node) is syntax.Literal and isinstance(node.value, CellError) for _, node in cases]
    value = None if otherwise is _NA or otherwise is _VALUE else taken[-1][1]
    for (condition, chosen), failed in reversed(list(zip(taken, raises, strict=False))):
        if not failed:
            value = chosen if value is None else lowering.coerce.either(condition, chosen, value)
    return value or b.const(0.0)


_NA, _VALUE = syntax.Literal(CellError.NA), syntax.Literal(CellError.VALUE)


def _if(lowering: Lowering, call: syntax.Call) -> Expr:
    test, then, otherwise = (*call.arguments, syntax.Literal(False))[:3]
    return _first_case(lowering, [(lambda: lowering.logical(test), then)], otherwise)


def _ifs(lowering: Lowering, call: syntax.Call) -> Expr:
    pairs = zip(call.arguments[::2], call.arguments[1::2], strict=True)
    return _first_case(
        lowering, [(functools.partial(lowering.logical, test), then) for test, then in pairs], _NA
    )


def _choose(lowering: Lowering, call: syntax.Call) -> Expr:
    b, (index, *results) = lowering.b, call.arguments
    position = b.op(Op.TRUNC, lowering.number(index))
    cases = [(functools.partial(b.eq, position, number), result) for number, result in enumerate(results, 1)]
    return _first_case(lowering, cases, _VALUE)


def _switch(lowering: Lowering, call: syntax.Call) -> Expr:
    b, coerce, (expression, *rest) = lowering.b, lowering.coerce, call.arguments

    def blank_as_zero(node: syntax.Node) -> Expr:
        found = coerce.checked(lowering.value(node))
        return b.select(b.eq(found, BLANK), b.word(0), found) if found.type is Type.WORD else found

    value = blank_as_zero(expression)

    def equals(case: syntax.Node) -> Expr:
        return b.eq(coerce.compare(value, blank_as_zero(case), False), 0.0)

    cases = [
        (functools.partial(equals, case), then) for case, then in zip(rest[::2], rest[1::2], strict=False)
    ]
    return _first_case(lowering, cases, rest[-1] if len(rest) % 2 else _NA)


def _catch(lowering: Lowering, call: syntax.Call) -> Expr:
    b = lowering.b
    value, error = b.attempt(lambda: lowering.coerce.checked(lowering.value(call.arguments[0])))
    catches_all = lowering.form(call) is Form.IFERROR
    caught = b.le(ERROR, error) if catches_all else b.eq(error, error_box(CellError.NA))
    if not catches_all:
        b.fail(b.both(b.ne(error, 0), b.negate(caught)), error)
    with b.branch(caught):
        fallback = lowering.value(call.arguments[1])
    return lowering.coerce.either(caught, fallback, value)


def _position(lowering: Lowering, call: syntax.Call) -> Expr:
    b, frame = lowering.b, lowering.frame
    across = lowering.form(call) in (Form.COLUMN, Form.COLUMNS)
    if frame.arrays or lowering.element:
        raise NotCompilable(f"{call.name} gives an array here")
    if not call.arguments:
        return b.add(frame.column() if across else frame.row(), 1.0)
    if type(area := call.arguments[0]) is not syntax.Area:
        raise NotCompilable(f"{call.name} of a calculated reference")
    first, last = frame.corners(area)[across::2]
    return b.add(first, 1.0) if lowering.form(call) in POSITIONS else b.sub(last, first)


def _sum_of_products(lowering: Lowering, call: syntax.Call) -> Expr:
    reduced = lowering.frame.reduced(call, Numbers)
    if reduced is None:
        return lowering.inlined(call)
    return lowering.b.storable(reduced.measure("total"))


FORMS: dict[Form, Lowerer] = {
    Form.IF: _if,
    Form.IFS: _ifs,
    Form.CHOOSE: _choose,
    Form.SWITCH: _switch,
    Form.IFERROR: _catch,
    Form.IFNA: _catch,
    **dict.fromkeys((Form.ROW, Form.COLUMN, Form.ROWS, Form.COLUMNS), _position),
    Form.VALUE: lambda lowering, call: lowering.number(call.arguments[0], strict=True),
    Form.SUMPRODUCT: _sum_of_products,
}
