"""Calls a function for each item of the arrays that stand where it takes one value."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from formulacl import limits
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import SCALARS, Function, Parameter, Takes
from formulacl.functions.core.ranges import Array, Range, Reference
from formulacl.functions.core.traits import Form
from formulacl.runtime.reference import vectorised
from formulacl.runtime.reference.broadcast import Vectorised, common_shape, elementwise, stretched
from formulacl.runtime.reference.operands import (
    VALUE_TYPES,
    ReferenceArray,
    dereferenced,
    first_value,
    in_rows,
)
from formulacl.sheet.values import CellError


class Lifting:
    def __init__(
        self,
        function: Function,
        parameters: Sequence[Parameter],
        context: Context,
        call: Callable[[Sequence[Any]], Any],
    ) -> None:
        self._function, self._parameters, self._context, self._call = function, parameters, context, call

    @functools.cached_property
    def _vectorised(self) -> Callable[[vectorised.Scalar], Vectorised] | None:
        function = self._function
        by_hand = vectorised.FUNCTIONS.get(function.body)
        return by_hand or vectorised.numeric_call(function, len(self._parameters), self._context.date1904)

    def over(self, operands: Sequence[Any], positions: list[int]) -> Any:
        """`positions` are those of the arrays."""
        function = self._function
        if function.form in (Form.VLOOKUP, Form.HLOOKUP) and positions[:2] == [0, 2]:
            # With an array of keys, Excel takes only the first of an array of column numbers.
            return self._call([*operands[:2], first_value(operands[2]), *operands[3:]])
        operands = [
            dereferenced(operand) if _is_one_cell(operand) and parameter.takes in SCALARS else operand
            for parameter, operand in zip(self._parameters, operands, strict=True)
        ]
        plain = all(at in positions or type(operand) in VALUE_TYPES for at, operand in enumerate(operands))
        whole = self._vectorised if plain else None
        if whole:
            positions = list(range(len(operands)))
        elif function.form is Form.CRITERIA and (first := function.first_criterion) is not None:
            criteria = list(range(first, len(operands), 2))
            if all(at in positions or type(operands[at]) in VALUE_TYPES for at in criteria) and set(
                positions
            ) <= set(criteria):
                whole = vectorised.criteria_call(function, operands, self._context.book)
                positions = criteria if whole else positions
        arrays, current = [operands[position] for position in positions], list(operands)

        def one_operand(*items: Any) -> Any:
            for position, item in zip(positions, items, strict=True):
                current[position] = item
            return self._call(current)

        def one_value(*items: Any) -> Any:
            value = first_value(one_operand(*items))
            return 0.0 if value is None else value

        if not function.volatile and all(type(array) is not ReferenceArray for array in arrays):
            return elementwise(one_value, arrays, self._context.book.strings, whole and whole(one_value))
        shape = height, width = common_shape(arrays)
        if height * width > limits.ARRAY_CELLS:
            return CellError.NUM
        columns = [
            _items(array, self._parameters[at].takes, shape)
            for at, array in zip(positions, arrays, strict=True)
        ]
        if function.makes_reference:
            return ReferenceArray(in_rows(list(map(one_operand, *columns)), width))
        return Array(in_rows(list(map(one_value, *columns)), width))


def _is_one_cell(operand: Any) -> bool:
    return type(operand) is Reference and operand.rect.size == 1


def _items(operand: Any, takes: Takes, shape: tuple[int, int]) -> Any:
    if not isinstance(operand, Range):
        return itertools.repeat(operand)
    by_reference = type(operand) is ReferenceArray and takes not in SCALARS
    return stretched(operand.references if by_reference else operand.rows(), shape)  # type: ignore[attr-defined]
