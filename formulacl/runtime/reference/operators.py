"""Operators on values and arrays. Each closure tries the case of plain numbers first."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from formulacl import limits
from formulacl.functions.core.coercion import storable, to_number, to_text
from formulacl.functions.core.collation import fold
from formulacl.functions.core.operators import NEAR, compare, power, snap
from formulacl.runtime.reference import vectorised
from formulacl.runtime.reference.broadcast import Vectorised, elementwise
from formulacl.runtime.reference.operands import LAST, VALUE_TYPES, Closure
from formulacl.sheet.book import Book, Settings
from formulacl.sheet.values import LARGEST, SMALLEST_NORMAL, CellError, Value

_ARITHMETIC: dict[str, tuple[Callable[..., float], Callable[..., Any]]] = {
    "+": (operator.add, np.add),
    "-": (operator.sub, np.subtract),
    "*": (operator.mul, np.multiply),
    "/": (operator.truediv, np.divide),
    "^": (power, vectorised.square),
    "last +": (lambda left, right: snap(left + right, left), vectorised.snapped(np.add)),
    "last -": (lambda left, right: snap(left - right, left), vectorised.snapped(np.subtract)),
}
_COMPARISONS: dict[str, tuple[Callable[[float, float], bool], np.ufunc]] = {
    "=": (operator.eq, np.equal),
    "<>": (operator.ne, np.not_equal),
    "<": (operator.lt, np.less),
    "<=": (operator.le, np.less_equal),
    ">": (operator.gt, np.greater),
    ">=": (operator.ge, np.greater_equal),
}

Rule = Callable[[Any, Any], Any]


def _join(settings: Settings, left: Value, right: Value) -> Value:
    try:
        text = to_text(left, settings) + to_text(right, settings)
    except CellError as error:
        return CellError(error.code)
    return text if len(text) <= limits.TEXT_LENGTH else CellError.VALUE


class Operators:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._rules = {symbol: self._arithmetic(*forms) for symbol, forms in _ARITHMETIC.items()}
        self._rules |= {symbol: self._comparison(*forms) for symbol, forms in _COMPARISONS.items()}
        self._rules["&"] = self._lifted(functools.partial(_join, book.settings), None)

    def binary(self, symbol: str, left: Closure, right: Closure) -> Closure:
        rule = self._rules[symbol]
        if symbol not in _ON_NUMBERS:
            return lambda: rule(left(), right())
        make, operation = _ON_NUMBERS[symbol]
        return make(operation, rule, left, right)

    def chain(self, first: Closure, rest: Sequence[tuple[str, Closure]]) -> Closure:
        """`a+b+c+...` as a loop, since it can be longer than Python's stack is deep."""
        steps = [(self._rules[symbol], operand) for symbol, operand in rest]

        def run() -> Any:
            result = first()
            for rule, operand in steps:
                result = rule(result, operand())
            return result

        return run

    def _lifted(self, scalar: Rule, whole: Vectorised | None) -> Rule:
        strings = self._book.strings

        def rule(left: Any, right: Any) -> Any:
            if type(left) in VALUE_TYPES and type(right) in VALUE_TYPES:
                return scalar(left, right)
            return elementwise(scalar, (left, right), strings, whole)

        return rule

    def _arithmetic(self, operation: Callable[..., float], on_arrays: Callable[..., Any]) -> Rule:
        settings = self._book.settings

        def scalar(left: Value, right: Value) -> Value:
            try:
                first = left if type(left) is float else to_number(left, settings)
                return storable(
                    operation(first, right if type(right) is float else to_number(right, settings))
                )
            except CellError as error:
                return CellError(error.code)
            except ZeroDivisionError:
                return CellError.DIV0
            except OverflowError:
                return CellError.NUM

        whole = (
            vectorised.division(scalar)
            if on_arrays is np.divide
            else vectorised.arithmetic(on_arrays, scalar)
        )
        return self._lifted(scalar, whole)

    def _comparison(self, test: Callable[[float, float], bool], on_arrays: np.ufunc) -> Rule:
        equates = test in (operator.eq, operator.ne)

        def scalar(left: Value, right: Value) -> Value:
            if equates and type(left) is str and type(right) is str:
                return test(left != right and fold(left) != fold(right), 0)
            try:
                return test(compare(left, right), 0)
            except CellError as error:
                return CellError(error.code)

        return self._lifted(scalar, vectorised.comparison(on_arrays, scalar))


def _calculate(operation: Callable[..., float], rule: Rule, left: Closure, right: Closure) -> Closure:
    divides = operation is operator.truediv

    def run() -> Any:
        first, second = left(), right()
        if type(first) is float and type(second) is float and (not divides or second):
            result = operation(first, second)
            if SMALLEST_NORMAL <= abs(result) <= LARGEST:
                return result
            if not result:
                return 0.0
        return rule(first, second)

    return run


def _calculate_last(operation: Callable[..., float], rule: Rule, left: Closure, right: Closure) -> Closure:
    def run() -> Any:
        first, second = left(), right()
        if type(first) is float and type(second) is float:
            result = operation(first, second)
            if NEAR * abs(first) + SMALLEST_NORMAL <= abs(result) <= LARGEST:
                return result
            if not result:
                return 0.0
        return rule(first, second)

    return run


def _compare(test: Callable[[float, float], bool], rule: Rule, left: Closure, right: Closure) -> Closure:
    def run() -> Any:
        first, second = left(), right()
        if (
            type(first) is float
            and type(second) is float
            and (first == second or abs(first - second) > NEAR * abs(first))
        ):
            return test(first, second)
        return rule(first, second)

    return run


# What makes each operator's closure, and its operation on two plain numbers.
_ON_NUMBERS: dict[str, tuple[Callable[..., Closure], Callable[..., Any]]] = {
    **{symbol: (_compare, test) for symbol, (test, _) in _COMPARISONS.items()},
    **{symbol: (_calculate, _ARITHMETIC[symbol][0]) for symbol in "+-*/"},
    **{last: (_calculate_last, _ARITHMETIC[symbol][0]) for symbol, last in LAST.items()},
}
