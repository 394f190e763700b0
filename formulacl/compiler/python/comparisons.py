"""Python's comparisons, and `isinstance`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.python.lanes import Lanes
from formulacl.compiler.python.values import (
    CELL_TYPES,
    Box,
    Number,
    Symbolic,
    Truth,
    TypeOf,
    describe,
    fits_box,
    is_known,
    is_number,
    is_truth,
)

_PYTHON: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.Is: operator.is_,
    ast.In: lambda item, items: item in items,
}
_NEGATIONS: dict[type, type] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}


def ordered(lanes: Lanes, op: Op, left: Number, right: Number) -> Expr:
    """LT or LE, without a test where the bounds decide it."""
    holds = getattr(operator, op.spelling)
    if left.finite and right.finite and (holds(left.high, right.low) or not holds(left.low, right.high)):
        return lanes.builder.const(holds(left.high, right.low))
    return lanes.builder.op(op, left.node, right.node)


def has_type(lanes: Lanes, value: Any, accepts: Callable[[type], bool]) -> Expr:
    """The lanes in which the value's type is accepted."""
    builder = lanes.builder
    if isinstance(value, Box):
        number = has_type(lanes, Number(value.node, value.kind), accepts) is builder.true
        kinds = [kind for kind in CELL_TYPES if (number if kind is float else accepts(kind))]
        return builder.either(*(lanes.has_type(value, kind) for kind in kinds))
    if isinstance(value, Number):
        if value.kind is None and accepts(int) != accepts(float):
            raise NotCompilable("the type of a number that may be an int or a float")
        return builder.const(accepts(value.kind or float))
    if isinstance(value, Truth):
        return builder.const(accepts(bool))
    if isinstance(value, Symbolic):
        kind = value.python_type
        if kind is None or (not accepts(kind) and any(map(accepts, kind.__subclasses__()))):
            raise NotCompilable(f"asking the type of a {value.description}")
        return builder.const(accepts(kind))
    return builder.const(accepts(type(value)))


def _equal(lanes: Lanes, left: Any, right: Any) -> Expr:
    builder = lanes.builder
    if isinstance(left, tuple) and isinstance(right, tuple):
        pairs = zip(left, right, strict=False)
        return builder.both(
            builder.const(len(left) == len(right)), *(_test(lanes, ast.Eq, *p) for p in pairs)
        )
    if isinstance(left, TypeOf) and isinstance(right, type):
        return has_type(lanes, left.value, lambda kind: kind is right)
    if all(is_number(value) or is_truth(value) for value in (left, right)):
        return builder.eq(lanes.number(left).node, lanes.number(right).node)
    if not (fits_box(left) and fits_box(right)):
        raise NotCompilable(f"a comparison of a {describe(left)} with a {describe(right)}")
    one, other = lanes.box(left), lanes.box(right)
    numeric = [has_type(lanes, box, lambda kind: kind in (float, int, bool)) for box in (one, other)]
    lanes.defer(builder.both(lanes.has_type(one, str), lanes.has_type(other, str)))
    numbers = [lanes.real(box) for box in (one, other)]
    return builder.select(builder.both(*numeric), builder.eq(*numbers), builder.eq(one.node, other.node))


def _identical(lanes: Lanes, left: Any, right: Any) -> Expr:
    if isinstance(left, TypeOf):
        return _equal(lanes, left, right)
    if right is not None and not isinstance(right, bool):
        raise NotCompilable("`is` with anything but None, True or False")
    if not fits_box(left) or is_number(left):
        return lanes.builder.false
    return lanes.builder.eq(lanes.box(left).node, lanes.box(right).node)


def _contains(lanes: Lanes, item: Any, items: Any) -> Expr:
    if isinstance(items, tuple | list | set | frozenset | dict):
        members = sorted(items, key=repr) if isinstance(items, set | frozenset) else items
        return lanes.builder.either(*(_test(lanes, ast.Eq, item, member) for member in members))
    return lanes.mask(lanes.call(operator.contains, items, item))


def _test(lanes: Lanes, op: type, left: Any, right: Any) -> Expr:
    if op in _NEGATIONS:
        return lanes.builder.negate(_test(lanes, _NEGATIONS[op], left, right))
    if is_known(left) and is_known(right):
        return lanes.mask(lanes.fold(_PYTHON[op], left, right))
    lanes.leave_text(left, right)
    if op is ast.Eq:
        return _equal(lanes, left, right)
    if op is ast.Is:
        return _identical(lanes, left, right)
    if op is ast.In:
        return _contains(lanes, left, right)
    if op in (ast.Gt, ast.GtE):
        left, right = right, left
    return ordered(lanes, Op.LT if op in (ast.Lt, ast.Gt) else Op.LE, lanes.number(left), lanes.number(right))


def compare(lanes: Lanes, op: type, left: Any, right: Any) -> Truth | bool:
    return lanes.truth(_test(lanes, op, left, right))
