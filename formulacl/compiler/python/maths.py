"""The functions of `math` that are operations of the IR, with the exceptions that Python raises."""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Callable
from typing import Any

from formulacl.compiler.ir import Op
from formulacl.compiler.python.arithmetic import binary, raised
from formulacl.compiler.python.comparisons import ordered
from formulacl.compiler.python.lanes import Lanes
from formulacl.compiler.python.values import Number
from formulacl.functions.core.operators import round15
from formulacl.functions.core.slopes import root_of, sloped
from formulacl.sheet.values import LARGEST

_EXPONENT_BITS = 0x7FF << 52
# Functions that take any number, with the bounds of their results for a finite one.
_TOTAL = {
    Op.ATAN: (-2.0, 2.0),
    Op.TANH: (-1.0, 1.0),
    Op.ERF: (-1.0, 1.0),
    Op.ERFC: (0.0, 2.0),
    Op.ASINH: (-711.0, 711.0),
    Op.CBRT: (-1e103, 1e103),
    Op.ROUND15: (-LARGEST, LARGEST),
}
# Functions with a lower limit: the test that refuses a number, that limit, and the bounds of the results.
_BOUNDED_BELOW = {
    Op.SQRT: (Op.LT, 0, 0.0, 1.4e154),
    Op.ACOSH: (Op.LT, 1, 0.0, 711.0),
    Op.LOG: (Op.LE, 0, -745.0, 710.0),
    Op.LOG2: (Op.LE, 0, -1075.0, 1024.0),
    Op.LOG10: (Op.LE, 0, -324.0, 309.0),
    Op.LOG1P: (Op.LE, -1, -37.0, 710.0),
}
_OVERFLOWING = (Op.EXP, Op.EXPM1, Op.SINH, Op.COSH, Op.LGAMMA, Op.TGAMMA)
_PARTIAL = (Op.SIN, Op.COS, Op.TAN, Op.ASIN, Op.ACOS, Op.ATANH)  # these refuse infinity too
_SPELLED_OTHERWISE: dict[Op, Callable[[float], float]] = {Op.TGAMMA: math.gamma, Op.ROUND15: round15}


def _unary(op: Op, lanes: Lanes, value: Any) -> Number:
    builder, number = lanes.builder, lanes.number(value)
    if op in _BOUNDED_BELOW:
        test, least, *bounds = _BOUNDED_BELOW[op]
        lanes.fail(ordered(lanes, test, number, lanes.number(least)), ValueError)
    node = builder.op(op, number.node)
    if op in _TOTAL or op in _BOUNDED_BELOW:
        low, high = _TOTAL.get(op) or bounds
        return Number(node, float, low, high) if number.finite else Number(node, float)
    if op in (Op.SIN, Op.COS) and number.finite:
        return Number(node, float, -1, 1)
    if op in _OVERFLOWING:
        expected = lanes.is_finite(number)
        if op is Op.TGAMMA and not number.finite:
            expected = builder.lt(number.node, math.inf)
    else:
        expected = builder.true if number.finite else builder.eq(number.node, number.node)
    lanes.fail(builder.both(builder.negate(lanes.is_finite(Number(node, float))), expected), ValueError)
    return (
        Number(node, float, 0 if op is Op.EXP else -LARGEST, LARGEST)
        if number.finite
        else Number(node, float)
    )


def whole(op: Op, lanes: Lanes, value: Any) -> Number:
    number = lanes.number(value)
    if number.kind is int:
        return number
    lanes.require(lanes.is_finite(number), OverflowError)
    low, high = math.floor(max(number.low, -LARGEST)), math.ceil(min(number.high, LARGEST))
    return Number(lanes.builder.op(op, number.node), int, float(low), float(high))


def absolute(lanes: Lanes, value: Any) -> Number:
    number = lanes.number(value)
    if number.low >= 0 and number.kind is int:
        return number
    return Number(lanes.builder.op(Op.FABS, number.node), number.kind, max(number.low, 0), number.size)


def real(lanes: Lanes, value: Any) -> Number:
    number = lanes.number(value)
    return Number(number.node, float, number.low, number.high)


def _log(lanes: Lanes, value: Any, base: Any = None) -> Any:
    natural = _unary(Op.LOG, lanes, value)
    return natural if base is None else binary(lanes, ast.Div, natural, lanes.call(math.log, base))


def _copysign(lanes: Lanes, value: Any, sign: Any) -> Number:
    number, source = lanes.number(value), lanes.number(sign)
    node = lanes.builder.op(Op.COPYSIGN, number.node, _unsigned_zero(lanes, source))
    return Number(node, float, -number.size, number.size)


def _unsigned_zero(lanes: Lanes, number: Number) -> Any:
    """An integer 0 has no sign, whatever the double that stands for it has."""
    return lanes.builder.add(number.node, 0.0) if number.kind is int else number.node


def _atan2(lanes: Lanes, y: Any, x: Any) -> Number:
    return Number(
        lanes.builder.op(Op.ATAN2, *(_unsigned_zero(lanes, lanes.number(side)) for side in (y, x))), float
    )


def _hypot(lanes: Lanes, *sides: Any) -> Number:
    nodes = [absolute(lanes, side).node for side in sides]
    return Number(functools.reduce(functools.partial(lanes.builder.op, Op.HYPOT), nodes), float)


def _fmod(lanes: Lanes, value: Any, divisor: Any) -> Number:
    builder, left, right = lanes.builder, lanes.number(value), lanes.number(divisor)
    infinite = builder.false if left.finite else builder.eq(builder.op(Op.FABS, left.node), math.inf)
    lanes.fail(builder.either(infinite, builder.eq(right.node, 0.0)), ValueError)
    return Number(builder.op(Op.FMOD, left.node, right.node), float, -right.size, right.size)


def _ulp(lanes: Lanes, value: Any) -> Number:
    builder = lanes.builder
    bits = builder.op(Op.AND, builder.op(Op.AS_WORD, lanes.number(value).node), _EXPONENT_BITS)
    spacing = builder.mul(builder.op(Op.AS_REAL, bits), 2.0**-52)
    return Number(builder.select(builder.eq(bits, 0), math.ulp(0.0), spacing), float)


def _sloped(lanes: Lanes, value: Any, smooth: Any) -> Any:
    if not lanes.builder.differentiating:
        return value
    number = lanes.number(value)
    node = lanes.builder.op(Op.SLOPED, number.node, lanes.number(lanes.call(smooth)).node)
    return Number(node, float, number.low, number.high)


def _root_of(lanes: Lanes, curve: Any, root: Any) -> Any:
    builder = lanes.builder
    if not builder.differentiating:
        return root
    number = lanes.number(root)
    unknown = Number(builder.unknown(number.node), float, number.low, number.high)
    node = builder.op(Op.ROOT, unknown.node, lanes.number(lanes.call(curve, unknown)).node)
    return Number(node, float, number.low, number.high)


MATHS: dict[Any, Callable[..., Any]] = {
    **{
        _SPELLED_OTHERWISE.get(op) or getattr(math, op.spelling): functools.partial(_unary, op)
        for op in (*_TOTAL, *_BOUNDED_BELOW, *_OVERFLOWING, *_PARTIAL)
    },
    **{getattr(math, op.spelling): functools.partial(whole, op) for op in (Op.FLOOR, Op.CEIL, Op.TRUNC)},
    math.fabs: lambda lanes, value: absolute(lanes, real(lanes, value)),
    math.pow: lambda lanes, base, exponent: raised(lanes, lanes.number(base), lanes.number(exponent)),
    math.log: _log,
    math.copysign: _copysign,
    math.atan2: _atan2,
    math.hypot: _hypot,
    math.fmod: _fmod,
    math.ulp: _ulp,
    sloped: _sloped,
    root_of: _root_of,
}
