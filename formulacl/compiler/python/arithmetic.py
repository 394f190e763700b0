"""Python's arithmetic operators, with their exceptions."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.python.comparisons import ordered
from formulacl.compiler.python.lanes import Lanes
from formulacl.compiler.python.values import Number, is_known, is_truth

EXACT = 2.0**53  # integers below this are exact in a double
_TABULATED_POWERS = range(-64, 65)


def _kind(left: Number, right: Number) -> type | None:
    if left.kind is float or right.kind is float:
        return float
    return left.kind if left.kind is right.kind else None


def _monotonic(lanes: Lanes, op: Op, left: Number, right: Number, bounded: bool = True) -> Number:
    """An operation whose extremes are at the corners of its operands' bounds."""
    node = lanes.builder.op(op, left.node, right.node)
    kind = float if op is Op.DIV else _kind(left, right)
    if not (bounded and left.finite and right.finite):
        return Number(node, kind)
    apply = operator.truediv if op is Op.DIV else getattr(operator, op.spelling)
    corners = [apply(float(x), float(y)) for x in (left.low, left.high) for y in (right.low, right.high)]
    return Number(node, kind, min(corners), max(corners))


def _divide(lanes: Lanes, left: Number, right: Number) -> Number:
    never_zero = right.low > 0 or right.high < 0
    if not never_zero:
        lanes.fail(lanes.builder.eq(right.node, 0.0), ZeroDivisionError)
    return _monotonic(lanes, Op.DIV, left, right, never_zero)


def _stay_exact(lanes: Lanes, number: Number) -> None:
    """Python's integers keep all their digits, so the host takes over where a double may have lost some."""
    if number.size >= EXACT:
        lanes.defer(lanes.builder.negate(lanes.builder.lt(lanes.builder.op(Op.FABS, number.node), EXACT)))


def _floored(lanes: Lanes, op: Op, left: Number, right: Number) -> Number:
    builder, kind = lanes.builder, _kind(left, right)
    ratio = _divide(lanes, left, right)
    divisor = right.node.constant
    if right.kind is int or (divisor is not None and divisor % 1 == 0):
        # With a whole divisor, rounding never carries the ratio across an integer.
        _stay_exact(lanes, left)
        node = builder.op(Op.FLOOR, ratio.node)
        if op is Op.MOD:
            node = builder.sub(left.node, builder.mul(node, right.node))
        left = Number(left.node, kind, max(left.low, -EXACT), min(left.high, EXACT))
        if op is not Op.MOD and right.low > 0:
            return Number(node, kind, min(left.low // right.low, 0), max(left.high // right.low, 0))
    else:
        if kind is None:
            _stay_exact(lanes, left)
        node = builder.op(op, left.node, right.node)
    if op is Op.MOD and left.finite:
        whole = kind is int
        return Number(node, kind, min(right.low + whole, 0), max(right.high - whole, 0))
    return Number(node, kind)


def is_fraction(lanes: Lanes, number: Number) -> Expr:
    if number.kind is int:
        return lanes.builder.false
    if number.node.constant is not None:
        return lanes.builder.const(number.node.constant % 1 != 0)
    return lanes.builder.ne(lanes.builder.op(Op.FLOOR, number.node), number.node)


def raised(lanes: Lanes, base: Number, exponent: Number) -> Number:
    """C's `pow`, where a result out of range from finite operands raises."""
    builder, known = lanes.builder, exponent.node.constant
    if known in (1, 2, 3, 4):
        node = base.node if known == 1 else builder.mul(base.node, base.node)
        if known > 2:
            node = builder.mul(node, base.node if known == 3 else node)
    elif known == 0.5:
        node = builder.op(Op.SQRT, base.node)
    elif base.node.constant is not None and base.node.constant in (2, 10) and exponent.kind is int:
        node = _tabulated_power(lanes, base.node.constant, exponent)
    else:
        node = builder.op(Op.POW, base.node, exponent.node)
    result = Number(node, float)
    overflow = builder.negate(lanes.is_finite(result))
    lanes.fail(builder.both(overflow, lanes.is_finite(base), lanes.is_finite(exponent)), OverflowError)
    return result


def _tabulated_power(lanes: Lanes, base: float, exponent: Number) -> Expr:
    """These powers are used as exact scales, which a device's `pow` does not promise."""
    builder, powers = lanes.builder, _TABULATED_POWERS
    entries = tuple(base**power for power in powers)
    index = builder.sub(exponent.node, powers.start)
    power: Number = lanes.choose(
        builder.const(True)
        if exponent.size < powers.stop
        else builder.lt(builder.op(Op.FABS, exponent.node), powers.stop),
        lambda: Number(builder.table(entries, index), float),
        lambda: Number(builder.op(Op.POW, base, exponent.node), float),
    )
    return power.node


def _power(lanes: Lanes, base: Number, exponent: Number) -> Number:
    builder, zero = lanes.builder, lanes.number(0)
    inverse = ordered(lanes, Op.LT, exponent, zero)
    if inverse is not builder.false and base.low <= 0 <= base.high:
        lanes.fail(builder.both(inverse, builder.eq(base.node, 0.0)), ZeroDivisionError)
    is_complex = builder.both(is_fraction(lanes, exponent), ordered(lanes, Op.LT, base, zero))
    lanes.defer(is_complex)
    result = raised(lanes, base, exponent)
    if _kind(base, exponent) is float:
        return result
    if _kind(base, exponent) is None:
        return Number(result.node, None)
    node = builder.select(inverse, result.node, builder.op(Op.RINT, result.node))
    return Number(node, int if inverse is builder.false else None)


def _bitwise(lanes: Lanes, op: Op, left: Number, right: Number) -> Number:
    builder = lanes.builder
    left, right = lanes.integer(left), lanes.integer(right)
    _stay_exact(lanes, left)
    if op in (Op.SHL, Op.SHR):
        lanes.fail(ordered(lanes, Op.LT, right, lanes.number(0)), ValueError)
        if op is Op.SHL:
            lanes.defer(ordered(lanes, Op.LT, lanes.number(900), right))
        scale = binary(lanes, ast.Pow, 2.0, lanes.call(min, right, 1000))
        shifted = builder.op(Op.MUL if op is Op.SHL else Op.DIV, left.node, lanes.number(scale).node)
        return Number(builder.op(Op.FLOOR, shifted), int)
    _stay_exact(lanes, right)
    word = builder.op(op, builder.op(Op.TO_WORD, left.node), builder.op(Op.TO_WORD, right.node))
    if op is Op.AND and right.low >= 0:
        return Number(builder.op(Op.TO_REAL, word), int, 0, right.high)
    return Number(builder.op(Op.TO_REAL, word), int, -EXACT, EXACT)


_Rule = Callable[[Lanes, Number, Number], Number]


def _named(rule: Callable[[Lanes, Op, Number, Number], Number], op: Op) -> _Rule:
    return lambda lanes, left, right: rule(lanes, op, left, right)


_OPERATORS: dict[type, tuple[Callable[[Any, Any], Any], _Rule]] = {
    ast.Add: (operator.add, _named(_monotonic, Op.ADD)),
    ast.Sub: (operator.sub, _named(_monotonic, Op.SUB)),
    ast.Mult: (operator.mul, _named(_monotonic, Op.MUL)),
    ast.Div: (operator.truediv, _divide),
    ast.FloorDiv: (operator.floordiv, _named(_floored, Op.FLOORDIV)),
    ast.Mod: (operator.mod, _named(_floored, Op.MOD)),
    ast.Pow: (operator.pow, _power),
    ast.BitAnd: (operator.and_, _named(_bitwise, Op.AND)),
    ast.BitOr: (operator.or_, _named(_bitwise, Op.OR)),
    ast.BitXor: (operator.xor, _named(_bitwise, Op.XOR)),
    ast.LShift: (operator.lshift, _named(_bitwise, Op.SHL)),
    ast.RShift: (operator.rshift, _named(_bitwise, Op.SHR)),
}
_ON_TRUTHS: dict[type, Op] = {ast.BitAnd: Op.AND, ast.BitOr: Op.OR, ast.BitXor: Op.XOR}


def binary(lanes: Lanes, op: type, left: Any, right: Any) -> Any:
    if op not in _OPERATORS:
        raise NotCompilable("matrix multiplication")
    python, rule = _OPERATORS[op]
    if (is_known(left) and is_known(right)) or (isinstance(left, tuple) and isinstance(right, tuple | int)):
        return lanes.fold(python, left, right)
    if op in _ON_TRUTHS and is_truth(left) and is_truth(right):
        return lanes.truth(lanes.builder.op(_ON_TRUTHS[op], lanes.mask(left), lanes.mask(right)))
    if op is ast.Add and type(left) is int and left == 0:
        return lanes.number(right)
    return rule(lanes, lanes.number(left), lanes.number(right))


def unary(lanes: Lanes, op: type, operand: Any) -> Any:
    if op is ast.Not:
        return lanes.truth(lanes.builder.negate(lanes.mask(operand)))
    if op is ast.Invert:
        return binary(lanes, ast.Sub, -1, operand if is_known(operand) else lanes.integer(operand))
    if is_known(operand):
        return lanes.fold(operator.neg if op is ast.USub else operator.pos, operand)
    number = lanes.number(operand)
    if op is ast.UAdd:
        return number
    return Number(lanes.builder.op(Op.NEG, number.node), number.kind, -number.high, -number.low)
