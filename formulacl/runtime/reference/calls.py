"""Calling a declared function, once or for each item of its array arguments."""

from __future__ import annotations

import functools
import operator
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from formulacl import deadlines, limits
from formulacl.errors import FormulaclError, PluginWarning
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Function, Takes
from formulacl.functions.core.ranges import Array, BoxArray, Range, Reference
from formulacl.runtime.reference.arguments import Lift, converter, lifts
from formulacl.runtime.reference.batches import Batches
from formulacl.runtime.reference.operands import (
    VALUE_TYPES,
    Closure,
    dereferenced,
    in_rows,
)
from formulacl.runtime.reference.results import to_operand
from formulacl.sheet.values import LARGEST, SMALLEST_NORMAL, CellError

if TYPE_CHECKING:
    from formulacl.runtime.reference.lifting import Lifting

_POOLED_AS_THEY_ARE = VALUE_TYPES | {Reference, Array}


class Caller:
    """Calls one function with a given number of arguments."""

    def __init__(
        self, function: Function, count: int, context: Context, warned: set[str], batches: Batches
    ) -> None:
        self.function, self._context, self._warned = function, context, warned
        self.parameters = [function.parameter_at(position) for position in range(count)]
        self._converters = [converter(parameter, context.settings) for parameter in self.parameters]
        self._body = functools.partial(function.body, context) if function.takes_context else function.body
        if not function.builtin:
            from formulacl.runtime.reference.calling import plugin_body

            self._body = plugin_body(function, context)
        if function.vectorized:
            self._body = functools.partial(batches.call, function)
        self._numeric = all(each.takes in (Takes.NUMBER, Takes.STRICT_NUMBER) for each in self.parameters)
        pools = [each.takes is Takes.POOLED for each in self.parameters]
        self._pool_start = pools.index(True) if any(pools) else None
        self._only_pool = self.parameters[0].pool if self._pool_start == 0 else None
        self._tuple_size = len(function.repeated) if count > len(function.parameters) else 0

    def closure(self, arguments: Sequence[Closure]) -> Closure:
        call, run = self._call_pooled if self._only_pool else self.call, self._run
        if len(arguments) == 1:
            (only,) = arguments
            if not self._numeric:
                return lambda: call((only(),))
            return lambda: run((number,)) if type(number := only()) is float else call((number,))
        if len(arguments) == 2:
            first, second = arguments
            return lambda: call((first(), second()))
        if len(arguments) == 3:
            first, second, third = arguments
            return lambda: call((first(), second(), third()))
        return lambda: call([argument() for argument in arguments])

    def over_own_cells(self, call: Closure) -> Closure:
        """A legacy array formula is #N/A past the end of its array, and an outermost ISNA sees that."""

        def run() -> Any:
            result = dereferenced(call())
            if not isinstance(result, Range):
                return result
            sizes = zip(result.shape, self._context.shape, strict=True)
            height, width = (size if size == 1 else max(size, own) for size, own in sizes)
            if (height, width) == result.shape:
                return result
            strings = self._context.book.strings
            return BoxArray(
                result.boxes(strings, result.shape), strings, (height, width), self.call([CellError.NA])
            )

        return run

    def _call_pooled(self, operands: Sequence[Any]) -> Any:
        """SUM, MAX and AND are the commonest calls, and their usual operands need no converting."""
        if not (self._only_pool and _POOLED_AS_THEY_ARE.issuperset(map(type, operands))):
            return self.call(operands)
        try:
            numbers = self._only_pool(operands, self._context.settings)
        except CellError as error:
            return CellError(error.code)
        return self._run((numbers,))

    def call(self, operands: Sequence[Any]) -> Any:
        try:
            arguments = [*map(operator.call, self._converters, operands)]
            if (start := self._pool_start) is not None:
                arguments[start:] = [self.parameters[start].pool(arguments[start:], self._context.settings)]
        except Lift:
            return self._lifting.over(operands, self._lifted_positions(operands))
        except CellError as error:
            # An error beside an array still gives an array.
            positions = self._lifted_positions(operands)
            return self._lifting.over(operands, positions) if positions else CellError(error.code)
        if (size := self._tuple_size) > 1:
            fixed = len(self.function.parameters)
            arguments[fixed:] = map(tuple, in_rows(arguments[fixed:], size))
        return self._run(arguments)

    def _run(self, arguments: Sequence[Any]) -> Any:
        if deadlines.in_force:
            deadlines.check()
        try:
            result = self._body(*arguments)
            kind = type(result)
            if kind is float:
                if SMALLEST_NORMAL <= abs(result) <= LARGEST:
                    return result
                if not result:
                    return 0.0
            elif kind is bool or kind is Reference:
                return result
            elif kind is int:
                return float(result)
            elif kind is str and len(result) <= limits.TEXT_LENGTH:
                return result
            return to_operand(result, self._context.book)
        except CellError as error:
            return CellError(error.code)
        except (FormulaclError, RecursionError, MemoryError):
            raise
        except Exception as error:
            if self.function.builtin and isinstance(error, TimeoutError):
                self._count_timeout()
            elif not (self.function.builtin and isinstance(error, ArithmeticError | ValueError | IndexError)):
                self._warn()
            return self.function.fault(type(error))

    def _count_timeout(self) -> None:
        self._context.timeouts += 1
        if self._context.timeouts > limits.REGEX_TIMEOUTS:
            fault = f"regular expressions ran out of time more than {limits.REGEX_TIMEOUTS} times"
            raise limits.passed("REGEX_TIMEOUTS", f"{self._context.label}: {fault}") from None

    def _warn(self) -> None:
        name, place = self.function.name, self._context.label
        if name not in self._warned:
            import traceback

            self._warned.add(name)
            message = f"{name} raised at {place}, which gives #VALUE!\n{traceback.format_exc().rstrip()}"
            warnings.warn(message, PluginWarning, stacklevel=2)

    def _lifted_positions(self, operands: Sequence[Any]) -> list[int]:
        return [
            position
            for position, (parameter, operand) in enumerate(zip(self.parameters, operands, strict=True))
            if lifts(parameter.takes, operand)
        ]

    @functools.cached_property
    def _lifting(self) -> Lifting:
        from formulacl.runtime.reference.lifting import Lifting

        return Lifting(self.function, self.parameters, self._context, self.call)
